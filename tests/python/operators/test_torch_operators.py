"""What holds for PyTorch in a generated package and after `load` alike."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import kernels
import numpy as np
import pytest
import torch
import torch_twins
from cases import ELEVEN
from torch import func
from torch.testing import assert_close
from torch_twins import BATCH, LAYER, X, loss_of, of_variables, variables

to_torch = kernels.futhark.to_torch
dense, picked, positive = to_torch(kernels.dense), to_torch(kernels.picked), to_torch(kernels.positive)


def compiled(f, **options):
    torch.compiler.reset()
    return torch.compile(f, **{"fullgraph": True, "backend": "aot_eager", **options})


def with_gradients(f):
    result = f(*(leaves := variables()))
    return result, torch.autograd.grad((result**2).sum(), leaves)


USES = {
    "eager": lambda f: with_gradients(of_variables(f)),
    "strided": lambda f: f({"weights": LAYER["weights"].T.contiguous().T, "bias": LAYER["bias"]}, BATCH[:4, 1]),
    "compiled": lambda f: with_gradients(compiled(of_variables(f))),
    "compiled for any size": lambda f: with_gradients(compiled(of_variables(f), dynamic=True)),
    "compiled per-example grads": lambda f: compiled(func.vmap(func.grad(loss_of(f)), (None, 0)))(LAYER, BATCH),
    "jvp": lambda f: func.jvp(f, (LAYER, X), (LAYER, BATCH[1])),
    "vmap": lambda f: func.vmap(f, (None, 1))(LAYER, BATCH.T),
    "compiled jvp": lambda f: compiled(lambda x: func.jvp(f, (LAYER, x), (LAYER, x)))(X.clone()),
    "vmap of nothing": lambda f: with_gradients(
        lambda weights, bias, x: func.vmap(of_variables(f), (None, None, 0))(weights, bias, x.expand(0, 4))
    ),
    "grad of vmap": lambda f: func.grad(loss_of(func.vmap(f, (None, 0))), (0, 1))(LAYER, BATCH),
    "vmap of grad": lambda f: func.vmap(func.grad(loss_of(f)), (None, 0))(LAYER, BATCH),
    "jacfwd": lambda f: func.jacfwd(f, 1)(LAYER, X),
    "jacrev": lambda f: func.jacrev(f, (0, 1))(LAYER, X),
}


@pytest.mark.parametrize("use", USES)
def test_it_agrees_with_pytorchs_own_operators(use):
    assert_close(USES[use](dense), USES[use](torch_twins.dense))


def test_both_modes_agree_with_finite_differences():
    assert torch.autograd.gradcheck(of_variables(dense), variables(), check_forward_ad=True)


def test_the_graph_has_one_custom_operator_which_passes_pytorchs_checks():
    class Model(torch.nn.Module):
        def forward(self, weights, bias, x):
            return dense({"weights": weights, "bias": bias}, x)

    exported = torch.export.export(Model(), tuple(variables()))
    [call] = [node for node in exported.graph.nodes if "futhark_" in str(node.target)]
    weights, bias, x = variables()
    torch.library.opcheck(call.target, ([bias, weights, x], *call.args[1:]))
    assert_close(with_gradients(exported.module()), with_gradients(Model()))
    with pytest.raises(NotImplementedError, match="`dense` has no forward mode in an exported graph"):
        func.jvp(exported.module(), tuple(variables()), tuple(variables()))


def test_one_graph_serves_every_size():
    graphs = []
    differences = compiled(to_torch(kernels.differences), dynamic=True, backend=lambda it, _: graphs.append(it) or it)
    for size in (3, 4, 5):
        assert_close(differences(BATCH[:size, 0].clone()), BATCH[:size, 0].diff())
    assert len(graphs) == 1


def test_a_size_may_be_an_argument_or_depend_on_data():
    xs = torch.tensor([1.0, -2.0, 3.0], dtype=torch.float64, requires_grad=True)
    for f in [positive, compiled(positive)]:
        assert torch.autograd.grad((f(xs) ** 2).sum(), xs)[0].tolist() == [2, 0, 6]
    decay = to_torch(kernels.decay)
    assert compiled(lambda rate: decay(3, rate, start=8))(torch.tensor(0.5).double()).tolist() == [8, 4, 2]
    with pytest.raises(ValueError, match=r"has the shape \(2,\), but \(3,\) was expected"):
        to_torch(kernels.positive, shapes=lambda xs: xs.shape)(xs)


def test_only_the_floats_among_several_results_have_derivatives():
    xs = X.float().requires_grad_()
    total, waves, count, is_positive = to_torch(kernels.summary)(xs, 2)
    assert (count.item(), is_positive.item(), count.requires_grad) == (4, True, False)
    assert_close(torch.autograd.grad(total, xs, retain_graph=True)[0], 4 * xs)
    assert_close(torch.autograd.grad(waves.sum(), xs)[0], 2 * xs.cos())
    given = tuple(torch.tensor(at + 1, dtype=getattr(torch, name)) for at, name in enumerate(ELEVEN))
    assert [(it.dtype, it.item()) for it in to_torch(kernels.eleven)(given)] == [(it.dtype, it.item()) for it in given]


def test_records_go_in_as_their_classes():
    weights, bias, x = variables()
    dense(kernels.Layer(weights=weights, bias=bias), x).square().sum().backward()
    right = func.grad(loss_of(torch_twins.dense))(LAYER, X)
    assert_close({"weights": weights.grad, "bias": bias.grad}, right)
    gradient = func.grad(loss_of(dense))(kernels.Layer(**LAYER), X)
    assert_close({"weights": gradient.weights, "bias": gradient.bias}, right)
    assert isinstance(to_torch(kernels.shrink)(kernels.Layer(**LAYER), 2), kernels.Layer)
    turn = to_torch(kernels.turn)
    assert compiled(lambda x: turn(kernels.Point(x=x, y=1), ()).y)(X[0]) == X[0] ** 2


def test_results_share_no_memory_and_arguments_never_change():
    xs = torch.ones(2)
    first, second = to_torch(kernels.same)(xs)
    first += 1
    assert (xs.tolist(), second.tolist()) == ([1, 1], [1, 1])
    xs = torch.tensor([3.0, 4.0], dtype=torch.float64)
    assert (to_torch(kernels.square_first)(xs).tolist(), xs.tolist()) == ([9, 4], [3, 4])


def test_an_input_is_not_copied():
    with kernels.Context() as context:
        assert to_torch(context.picked)(torch.ones(1 << 20, dtype=torch.float64), [0, 1, 2]) == 3
        assert max(map(int, filter(str.isdigit, context.report().replace(":", " ").split())), default=0) < 1 << 20


def test_faults_are_named():
    with pytest.raises(kernels.ProgramError, match=r"kernels\.fut:10:"):
        picked(X, torch.tensor([5]))
    with pytest.raises(TypeError, match="`x`: it has size 3 along axis 0, where its type needs 4"):
        dense(LAYER, X[:3])
    with pytest.raises(TypeError, match="`x`: expected float64, not float32"):
        dense(LAYER, X.float())
    with pytest.raises(TypeError, match="`x`: PyTorch can't make a tensor of this str"):
        dense(LAYER, "abc")
    with pytest.raises(OverflowError, match="`x`: 9223372036854775808 doesn't fit in int64"):
        to_torch(kernels.large)(1 << 63)
    assert picked(np.array([2.0]), torch.tensor([0], dtype=torch.int32)) == 8


def test_threads_share_an_operator():
    with ThreadPoolExecutor(4) as pool:
        for got in pool.map(lambda _: with_gradients(of_variables(dense)), range(100)):
            assert_close(got, with_gradients(of_variables(torch_twins.dense)))


def test_a_model_that_holds_an_operator_is_copied_and_saved():
    model = torch.nn.Module()
    model.dense = dense
    for twin in [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]:
        assert_close(twin.dense(LAYER, X), dense(LAYER, X))


def test_an_integer_keeps_its_value_or_is_refused():
    widened = to_torch(kernels.widened)
    assert [it.tolist() for it in widened([], 3 << 30, [1 << 40], 1 << 70)] == [[], 3 << 30, [1 << 40], 1 << 70]
    for bad in [300, -1]:
        with pytest.raises(OverflowError, match=f"`bytes`: {bad} doesn't fit in uint8"):
            widened([1, bad], 0, [], 0)
    with pytest.raises(TypeError, match="`bytes`: expected uint8, not int64"):
        widened([torch.tensor(-1)], 0, [], 0)


def test_a_list_of_tensors_keeps_its_derivatives():
    def cubes(x):
        return picked([x, 2 * x, 0.1], [0, 1])

    assert torch.autograd.gradcheck(cubes, X[0].clone().requires_grad_(), check_forward_ad=True)


def test_lists_and_numpys_arrays_compile():
    for places in [[0, 0], np.array([0, 0])]:
        assert_close(compiled(picked)(X, places), 2 * X[0] ** 3)


def test_an_array_of_records_keeps_its_tensors():
    x = torch.tensor([3.0], dtype=torch.float64, requires_grad=True)
    to_torch(kernels.lengths)(kernels.PointArray({"x": x, "y": [4]}))[0].backward()
    assert x.grad.tolist() == [0.6]


def test_a_record_takes_the_tensors_of_an_older_pytorch(monkeypatch):
    monkeypatch.delattr(func, "debug_unwrap")
    assert kernels.Layer(**LAYER).bias.shape == (3,)
