"""Every public function, layer, model and command, on inputs of several shapes, beside a peer where there is one."""
