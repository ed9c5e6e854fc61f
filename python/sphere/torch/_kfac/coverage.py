"""Decides which modules K-FAC can precondition, and in which form."""

from typing import Any

import torch

from sphere.torch import spectral_convolution
from sphere.torch._formula import read
from sphere.torch._kfac.factors import MOST_ROWS
from sphere.torch._kfac.form import Form
from sphere.torch._kfac.local import ConvolutionForm, DiscoForm, LinearForm
from sphere.torch._kfac.rotations import RotationForm
from sphere.torch._kfac.spectral import SpectralForm
from sphere.torch._layer import Layer
from sphere.torch.disco import convolution as disco
from sphere.torch.s2cnn import _layers as s2cnn

_FORMS: dict[Any, Any] = {
    torch.nn.Linear: LinearForm,
    torch.nn.Conv1d: ConvolutionForm,
    torch.nn.Conv2d: ConvolutionForm,
    torch.nn.Conv3d: ConvolutionForm,
    disco._Convolution: DiscoForm,
    spectral_convolution._Convolution: SpectralForm,
    s2cnn._Convolution: RotationForm,
}


def find_form(layer: torch.nn.Module, degree_bands: int) -> Form | str:
    """Returns the form of `layer`, or the reason why K-FAC cannot precondition it."""
    kind = next((kind for kind in _FORMS if isinstance(layer, kind)), None)
    if kind is None:
        return f"K-FAC has no factors for a {type(layer).__name__}"
    if getattr(layer.forward, "__func__", None) is not kind.forward:
        return "it has a forward of its own, which may do more than the product"
    if isinstance(layer, Layer) and read(layer._formula)["placement"]:
        return "it runs on several ranks"
    make = _FORMS[kind]
    weight = dict(layer.named_parameters(recurse=False)).get(make.weight_name)
    if weight is None or weight.is_complex() != make.has_complex_weight:
        wrong = "real" if make.has_complex_weight else "complex"
        return f"its weight is {wrong}, or is not a parameter of its own"
    if not weight.requires_grad:
        return "its weight is not trained"
    form: Form = make(layer, degree_bands) if make is SpectralForm else make(layer)
    if max(form.rows.values()) > MOST_ROWS:
        return f"a factor would have more than {MOST_ROWS} rows"
    return form
