"""What scikit-learn asks of an estimator. Its own base class takes a second to import, which each command would pay."""

import inspect
from typing import TYPE_CHECKING, Any, ClassVar, Self

if TYPE_CHECKING:
    from sklearn.utils import Tags
    from sklearn.utils.metadata_routing import MetadataRequest


class ScikitLearnConventions:
    """The constructor only stores its arguments, with any further keywords in `settings`."""

    tasks: ClassVar[tuple[str, ...]] = ()
    settings: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in self._parameter_names()} | self.settings

    def set_params(self, **params: Any) -> Self:
        """Change some of the constructor's arguments. It is then no longer fitted."""
        named = self._parameter_names()
        vars(self).update({name: params.pop(name) for name in named if name in params})
        self.settings = self.settings | params
        self._forget()
        return self

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's tools, with metadata routing, pass `sample_weight` to `fit`."""
        self._metadata_request = self.get_metadata_routing()
        self._metadata_request.fit.add_request(param="sample_weight", alias=sample_weight)
        return self

    def get_metadata_routing(self) -> "MetadataRequest":
        """For scikit-learn's tools."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        if "_metadata_request" in vars(self):
            return get_routing_for_object(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        request.fit.add_request(param="sample_weight", alias=None)
        return request

    @classmethod
    def _parameter_names(cls) -> list[str]:
        constructors = (vars(kind)["__init__"] for kind in cls.__mro__[:-1] if "__init__" in vars(kind))
        parameters = [one for init in constructors for one in list(inspect.signature(init).parameters.values())[1:]]
        return list(dict.fromkeys(one.name for one in parameters if one.kind is not one.VAR_KEYWORD))

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_") or name == "_fitted"]:
            delattr(self, name)

    def _check_is_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        tags = Tags(None, TargetTags(required=True), input_tags=InputTags(three_d_array=True))
        if "classification" in self.tasks:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_label=True)
        elif self.tasks:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def __repr__(self) -> str:
        (_, model), *others = self.get_params().items()
        given = [f"{name}={value!r}" for name, value in others if value is not None and str(value) != "cpu"]
        return f"{type(self).__name__}({', '.join([repr(model)] * (model is not None) + given)})"
