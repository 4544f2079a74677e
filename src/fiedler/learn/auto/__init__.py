"""How `auto` chooses, weighs and explains. Its portfolio is `models.auto`, and its result is `fitted.ensemble`."""
