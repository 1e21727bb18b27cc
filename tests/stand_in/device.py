"""A stand-in for a GPU: a second torch device that computes on the CPU, under CUDA's rules.

It finds a missing `device=` or `.cpu()`, and runs the code that only a GPU reaches. It knows
nothing of real kernels, of memory or of the `torch.cuda` calls. Importing this module changes
torch for good, so it needs a process of its own. There, "cuda" and "auto" name the stand-in.
"""

import functools

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from noisygraph.zoo import devices

_setup_privateuseone_for_python_backend("standin")
DEVICE, CPU, aten = torch.device("standin", 0), torch.device("cpu"), torch.ops.aten

INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
FILLS = {aten.fill_, aten.masked_fill, aten.masked_fill_, aten.index_fill, aten.index_fill_}
PRODUCTS = {aten.dot, aten.mv, aten.addmv, aten.mm, aten.addmm, aten.addmm_, aten.bmm, aten.baddbmm}


class CudaError(RuntimeError):
    """CUDA would refuse this, or give a wrong result."""


class DeviceTensor(Tensor):
    """It has the shape of `held`, a CPU tensor, and says that it is on the stand-in."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    is_cuda = True

    def __new__(cls, held):
        placed = (held.stride(), held.storage_offset()) if held.layout == torch.strided else ()
        self = Tensor._make_wrapper_subclass(
            cls, held.shape, *placed, dtype=held.dtype, device=DEVICE
        )
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return run(op, args, kwargs or {})

    # What follows reaches a tensor's memory without the dispatcher.

    def __repr__(self):
        return f"DeviceTensor({self.held!r})"

    def __deepcopy__(self, memo):
        copied = self.detach().clone().requires_grad_(self.requires_grad)
        vars(copied).update(vars(self), held=copied.held)
        return copied

    def __getitem__(self, index):
        return super().__getitem__(_lists_as_tensors(index))

    def __setitem__(self, index, value):
        value = value if isinstance(value, Tensor) else torch.tensor(value, dtype=self.dtype)
        super().__setitem__(_lists_as_tensors(index), value)

    def numpy(self, *, force=False):
        if not force:
            raise CudaError("A tensor on the device needs .cpu() before .numpy().")
        return self.held.numpy().copy()

    def tolist(self):
        return self.held.tolist()

    def new_tensor(self, data, dtype=None):
        return torch.tensor(data, dtype=dtype or self.dtype, device=DEVICE)

    def _hold(self, other):
        Tensor.data.__set__(self, other)
        self.held = other.held

    data = property(Tensor.detach, _hold)


def _lists_as_tensors(index):
    if isinstance(index, tuple):
        return tuple(map(_lists_as_tensors, index))
    return torch.tensor(index) if isinstance(index, list) else index


def run(op, args, kwargs):
    """Check one of torch's operations, and compute it on the CPU."""
    on_device, on_host = [], []

    def unwrap(value):
        if type(value) is DeviceTensor:
            on_device.append(value)
            return value.held
        if isinstance(value, list):
            return [unwrap(each) for each in value]
        if isinstance(value, Tensor):
            on_host.append(value)
        return value

    held_args = [unwrap(value) for value in args]
    held_kwargs = {name: unwrap(value) for name, value in kwargs.items()}
    asked = kwargs.get("device")
    stays = bool(on_device) if asked is None else asked.type == DEVICE.type
    if not (stays or on_device):
        return op(*args, **kwargs)
    if on_device and on_host and not _may_mix(op, args, kwargs, on_host):
        raise CudaError(f"{op} was given tensors on two devices.")
    _check_arguments(op.overloadpacket, held_args, kwargs)
    if asked is not None:
        held_kwargs["device"] = CPU
    written = {}
    if op._schema.is_mutable:
        written = {id(each): each for each in on_host} | {id(each.held): each for each in on_device}

    def wrap(value):
        if isinstance(value, list | tuple):
            return type(value)(map(wrap, value))
        if not isinstance(value, Tensor):
            return value
        if (target := written.get(id(value))) is None:
            return DeviceTensor(value) if stays else value
        if target.shape != value.shape:
            target.data = DeviceTensor(value)
        return target

    return wrap(op(*held_args, **held_kwargs))


def _may_mix(op, args, kwargs, on_host):
    """CUDA takes copies, indices from the host, and single numbers that it only reads."""
    family = op.overloadpacket
    if family is aten.copy_:
        return True
    if family in INDEXING:
        indexed, _, *values = args[:3]
        return indexed.is_cuda and all(each.is_cuda or each.ndim == 0 for each in values)
    if op._schema.is_mutable and not kwargs.get("out", args[0]).is_cuda:
        return False
    takes_numbers = torch.Tag.pointwise in op.tags or family in FILLS
    return takes_numbers and all(each.ndim == 0 for each in on_host)


def _check_arguments(family, args, kwargs):
    if kwargs.get("generator") is not None:
        raise CudaError("A CPU generator cannot draw on the device.")
    if family in PRODUCTS and not args[-1].is_floating_point():
        raise CudaError(f"CUDA has no {family} for integers.")
    if family is aten.sparse_sampled_addmm:
        rows = torch.repeat_interleave(args[0].crow_indices().diff().long())
        if ((rows * args[0].shape[1] + args[0].col_indices()).diff() <= 0).any():
            raise CudaError("cuSPARSE needs each row's columns to be sorted and distinct.")
    if family is aten._fused_adam_:
        for alike in zip(*args[:4], strict=True):
            if len({(each.dtype, each.squeeze().stride()) for each in alike}) > 1:
                raise CudaError("Fused Adam needs a weight, its gradient and its moments alike.")


class Dispatch(TorchDispatchMode):
    """It also catches the operations that have no tensor among their arguments."""

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # Nothing is compiled, and the guard would double an operation's time.

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return run(op, args, kwargs or {})


def _via_the_host(construct):
    """torch's constructors copy data to a device with the dispatcher switched off."""

    @functools.wraps(construct)
    def construct_and_move(data, *args, device=None, **kwargs):
        if isinstance(data, Tensor) or device is None:
            return construct(data, *args, device=device, **kwargs)
        return construct(data, *args, **kwargs).to(device)

    return construct_and_move


def _sparse_csr_tensor(*args, construct=torch.sparse_csr_tensor, **kwargs):
    places = {part.is_cuda for part in args[:3]}
    if places == {False}:
        return construct(*args, **kwargs)
    if places != {True}:
        raise CudaError("A CSR matrix was given parts on two devices.")
    return DeviceTensor(construct(*(part.held for part in args[:3]), *args[3:], **kwargs))


def _choose_device(name, choose=devices.choose_device):
    return DEVICE if name.startswith(("auto", "cuda", DEVICE.type)) else choose(name)


torch.tensor, torch.as_tensor = _via_the_host(torch.tensor), _via_the_host(torch.as_tensor)
torch.sparse_csr_tensor = _sparse_csr_tensor
devices.choose_device = _choose_device
torch.autograd.set_multithreading_enabled(False)
Dispatch().__enter__()
