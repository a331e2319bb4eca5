"""What holds for JAX in a generated package and after `load` alike."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import jax_twins
import kernels
import numpy as np
import pytest
from cases import BATCH, ELEVEN, LAYER, X
from jax.sharding import PartitionSpec
from jax_twins import assert_same

# JAX raises the second if the same function has run before.
FAILURES = jax.errors.JaxRuntimeError, ValueError

to_jax = kernels.futhark.to_jax
dense, picked, summary = to_jax(kernels.dense), to_jax(kernels.picked), to_jax(kernels.summary)


def loss_of(f):
    return lambda layer, x: (f(layer, x) ** 2).sum()


def transposed_twice(f):
    _, backward = jax.vjp(lambda x: f(LAYER, x), X)
    return jax.linear_transpose(backward, LAYER["bias"])((X,))


def with_its_own_rule(f):
    wrapped = jax.custom_jvp(f)
    wrapped.defjvp(lambda primals, tangents: jax.jvp(f, primals, tangents))
    return jax.grad(loss_of(jax.vmap(wrapped, (None, 0))), 1)(LAYER, BATCH)


def sharded(f):
    mesh = jax.make_mesh((2,), ("rows",), (jax.sharding.AxisType.Auto,))
    rows = PartitionSpec("rows")
    spread = jax.shard_map(jax.vmap(f, (None, 0)), mesh=mesh, in_specs=(PartitionSpec(), rows), out_specs=rows)
    return jax.jit(jax.value_and_grad(loss_of(spread), (0, 1)))(LAYER, BATCH[:4])


USES = {
    "eager": lambda f: f(LAYER, X),
    "jit": lambda f: jax.jit(f)(LAYER, X),
    "grad": lambda f: jax.value_and_grad(loss_of(f), (0, 1))(LAYER, X),
    "grad of one": lambda f: jax.jit(jax.grad(loss_of(f), 1))(LAYER, X),
    "jvp": lambda f: jax.jvp(f, (LAYER, X), (LAYER, BATCH[1])),
    "vmap": lambda f: jax.vmap(f, (None, 1), 1)(LAYER, BATCH.T),
    "vmap twice": lambda f: jax.vmap(jax.vmap(f, (None, 0)), (None, 0))(LAYER, np.stack([BATCH, -BATCH])),
    "vmap of nothing": lambda f: jax.vmap(f, (None, 0))(LAYER, BATCH[:0]),
    "grad of vmap": lambda f: jax.jit(jax.grad(loss_of(jax.vmap(f, (None, 0))), (0, 1)))(LAYER, BATCH),
    "vmap of grad": lambda f: jax.jit(jax.vmap(jax.grad(loss_of(f)), (None, 0)))(LAYER, BATCH),
    "jacfwd": lambda f: jax.jacfwd(f, (0, 1))(LAYER, X),
    "jacrev": lambda f: jax.jacrev(f, (0, 1))(LAYER, X),
    "checkpoint": lambda f: jax.grad(loss_of(jax.checkpoint(f)))(LAYER, X),
    "scan": lambda f: jax.grad(lambda x: jax.lax.scan(lambda x, _: (x.at[:3].set(f(LAYER, x)), 0), x, length=3)[0][0])(
        X
    ),
    "transposed twice": transposed_twice,
    "custom_jvp": with_its_own_rule,
    "shard_map": sharded,
}


@pytest.mark.parametrize("use", USES)
def test_it_agrees_with_jaxs_own_operators(use):
    assert_same(USES[use](dense), USES[use](jax_twins.dense))


def test_only_the_floats_among_several_results_have_derivatives():
    def uses(f):
        xs = X.astype(np.float32)
        first = jax.jit(jax.grad(lambda xs, scale: f(xs, scale)[0], (0, 1)))(xs, np.float32(2))
        return f(xs, 2), first, jax.jacfwd(lambda scale: f(xs, scale)[:2])(np.float32(2))

    assert_same(uses(summary), uses(jax_twins.summary), 1e-5)
    assert jax.grad(picked)(np.array([1.0, 2.0]), np.array([1, 1])).tolist() == [0, 24]


def test_it_is_a_custom_call_and_no_callback():
    text = jax.jit(jax.value_and_grad(loss_of(dense))).lower(LAYER, X).as_text()
    assert text.count("custom_call @futhark_") == 2 and "callback" not in text


def test_shapes_come_from_the_sizes_in_the_type():
    assert jax.eval_shape(to_jax(kernels.differences), X).shape == (3,)
    arguments = np.ones((5, 3), np.int32), np.arange(15, dtype=np.int32)
    results = jax.jit(to_jax(kernels.formulas))(*arguments)
    assert [it.shape for it in results] == [(30,), (3, 4), (3,)]
    assert_same(results, tuple(map(np.asarray, kernels.formulas(*arguments))))
    assert jax.jit(to_jax(kernels.differences))(X[:1]).shape == (0,)


def test_a_size_may_be_a_static_argument():
    decay = to_jax(kernels.decay)
    assert jax.jit(decay, static_argnames="steps")(steps=3, rate=0.5, start=8).tolist() == [8, 4, 2]
    assert jax.jit(jax.grad(lambda rate: decay(3, rate, 8)[2]))(0.5) == -8
    with pytest.raises(TypeError, match="size of a result depends on the value of `steps`, which is traced"):
        jax.jit(decay)(3, 0.5, 8)


def test_a_traced_size_is_known_from_an_array_that_has_it():
    doubled = jax.jit(to_jax(kernels.doubled))
    assert_same(doubled(4, X), 2 * X)
    with pytest.raises(FAILURES, match="`xs` has an array of size 4 where its type needs 3"):
        doubled(3, X).block_until_ready()


def test_a_size_that_depends_on_data_needs_no_tracing_or_given_shapes():
    positive, xs = to_jax(kernels.positive), np.array([1.0, -2.0, 3.0])
    assert positive(xs).tolist() == [1, 3]
    assert jax.grad(lambda xs: (positive(xs) ** 2).sum())(xs).tolist() == [2, 0, 6]
    for transform in [jax.jit, lambda f: lambda xs: jax.vmap(f)(xs[None])]:
        with pytest.raises(TypeError, match="`positive`.* size of a result depends on data"):
            transform(positive)(xs)
    promised = jax.jit(to_jax(kernels.positive, shapes=lambda xs: (len(xs) - 1,)))
    assert promised(xs).tolist() == [1, 3]
    with pytest.raises(FAILURES, match=r"has the shape \[3\], but \[2\] was expected"):
        promised(abs(xs)).block_until_ready()
    with pytest.raises(TypeError, match="`shapes`: expected a tuple of 1 ints"):
        to_jax(kernels.positive, shapes=(1, 2))(xs)


def test_a_record_comes_out_in_the_form_that_it_went_in():
    shrink = to_jax(kernels.shrink)
    for layer in [LAYER, kernels.Layer(**LAYER)]:
        last, _ = jax.lax.scan(lambda layer, by: (shrink(layer, by), None), layer, np.array([0.5, 0.5]))
        assert type(last) is type(layer)
        assert_same(jax.tree.leaves(last), [it / 4 for it in jax.tree.leaves(layer)])
    turn = to_jax(kernels.turn)
    assert jax.jit(turn)({"x": 3, "y": 1}, ()) == {"x": -1, "y": 9}
    assert jax.grad(lambda p: turn(p, ()).y)(kernels.Point(x=3.0, y=1.0)) == kernels.Point(x=6, y=0)


def test_a_class_with_arrays_is_a_pytree_and_stays_a_value():
    layer = kernels.Layer(**LAYER)
    gradient, right = jax.jit(jax.grad(loss_of(dense)))(layer, X), jax.grad(loss_of(jax_twins.dense))(LAYER, X)
    assert_same({"weights": gradient.weights, "bias": gradient.bias}, right)
    assert [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(layer)] == [".bias", ".weights"]
    assert "bias=(3,)" in repr(jax.tree.map(jnp.shape, layer))

    rebuilt = jax.tree.map(lambda a, b: a + 0 * b, layer, gradient)
    assert rebuilt == layer == pickle.loads(pickle.dumps(rebuilt)) == copy.copy(rebuilt)
    assert np.array_equal(kernels.dense(rebuilt, X), kernels.dense(layer, X))
    with pytest.raises(TypeError, match="bias"):
        kernels.dense(jax.tree.map(str, layer), X)

    made_inside = jax.grad(lambda bias: dense(kernels.Layer(weights=LAYER["weights"], bias=bias), X) @ dense(LAYER, X))
    assert_same(2 * made_inside(LAYER["bias"]), right["bias"])


def test_an_array_of_records_is_a_record_of_arrays():
    lengths, points = to_jax(kernels.lengths), {"x": np.array([3.0, -5.0]), "y": np.array([4.0, 12.0])}
    assert_same(jax.jit(lengths)(points), (np.array([5.0, 13.0]), np.array([True, False])))
    gradient = jax.grad(lambda points: lengths(points)[0][0])(kernels.PointArray(points))
    assert list(gradient) == [gradient[0], gradient[1]] == [kernels.Point(x=0.6, y=0.8), kernels.Point(x=0, y=0)]
    assert np.asarray(gradient).tolist() == [(0.6, 0.8), (0, 0)]
    assert repr(jax.tree.map(jnp.shape, gradient)) == "PointArray({'x': (2,), 'y': (2,)})"
    made_inside = jax.grad(lambda x: lengths(kernels.PointArray(points | {"x": x}))[0][0])
    assert_same(made_inside(points["x"]), gradient.x)


def test_an_argument_may_wrap_a_tracer():
    gradient = jax.grad(lambda xs: picked(SimpleNamespace(__jax_array__=lambda: xs), [0]))
    assert gradient(np.array([2.0])).tolist() == [12]


def test_every_scalar_type_passes():
    given = tuple(np.dtype(name).type(at + 1) for at, name in enumerate(ELEVEN))
    assert_same(jax.jit(to_jax(kernels.eleven))(given), given)


def test_with_x64_disabled_the_entry_still_works_in_64_bits():
    with jax.enable_x64(False):
        uses = USES["grad of vmap"]
        assert_same(uses(dense), uses(jax_twins.dense), 1e-5)
        assert_same(jax.jit(picked)(np.array([1.0, 2.0]), np.array([1, 1])), np.float32(16))
        assert_same(to_jax(kernels.positive)(np.array([1.0, -1.0])), np.float32([1]))
        with pytest.raises(FAILURES, match="1099511627776 .* is not a value of type i32"):
            to_jax(kernels.large)(1).block_until_ready()


def test_arguments_never_change():
    xs, square_first = jnp.array([3.0, 4.0]), to_jax(kernels.square_first)
    assert jax.jit(lambda xs: square_first(xs) + square_first(square_first(xs)))(xs).tolist() == [90, 8]
    assert jax.grad(lambda xs: square_first(xs).sum())(xs).tolist() == [6, 1]
    assert xs.tolist() == [3, 4]


def test_an_input_is_not_copied():
    with kernels.Context() as context:
        assert jax.jit(to_jax(context.picked))(jnp.ones(1 << 20), jnp.arange(3)) == 3
        assert max(map(int, filter(str.isdigit, context.report().replace(":", " ").split())), default=0) < 1 << 20


def test_subnormals_are_not_flushed_on_xlas_threads():
    assert jax.jit(to_jax(kernels.tiny))(np.finfo(np.float32).tiny)


def test_a_failure_keeps_its_place_and_the_operator_stays_usable():
    for f in [jax.jit(picked), jax.grad(picked), lambda xs, places: jax.vmap(picked, (None, 0))(xs, places[None])]:
        with pytest.raises(FAILURES, match=r"kernels\.fut:10:"):
            f(np.array([1.0]), np.array([5])).block_until_ready()
    assert picked([2], [0]) == 8


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dense(LAYER, X[:3]), "`x`: it has size 3 along axis 0, where its type needs 4"),
        (lambda: dense(LAYER, BATCH), r"`x`: expected an array of rank 1, not one of shape \(5, 4\)"),
        (lambda: dense(LAYER, X.astype(np.float32)), "`x`: expected float64, not float32"),
        (lambda: dense(LAYER | {"bias": "abc"}, X), "`l.bias`: JAX can't make an array of this str"),
        (lambda: dense({"bias": 1}, X), r"`l`: expected the fields \['bias', 'weights'\], not \['bias'\]"),
        (lambda: dense(X, X), "`l`: expected Layer or a dict, not ndarray"),
        (lambda: dense(LAYER), r"dense\(\) takes one argument for each of \['l', 'x'\]"),
        (lambda: picked(X, [0.5]), "`places`: expected int64, not float;"),
        (lambda: to_jax(kernels.differences)(X[:0]), "would have a negative size"),
        (lambda: to_jax(kernels.optional), "only scalars, arrays, tuples and records, and not #none"),
        (lambda: to_jax(len), "takes an entry"),
        (lambda: to_jax(kernels.Context.dense), "takes an entry"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_it_runs_in_the_context_of_a_method():
    with kernels.Context(threads=1) as context:
        bound = to_jax(context.dense)
        # The second runs only a derivative.
        uses = [jax.jit(bound), jax.jit(lambda *it: jax.jvp(bound, it, it)[1])]
        assert_same(tuple(use(LAYER, X) for use in uses), jax.jvp(jax_twins.dense, (LAYER, X), (LAYER, X)))
    for use in uses:
        with pytest.raises(FAILURES, match="the context is closed"):
            use(LAYER, X).block_until_ready()


def test_threads_share_an_operator():
    gradient = jax.jit(jax.vmap(jax.grad(loss_of(dense), 1), (None, 0)))
    right = jax.vmap(jax.grad(loss_of(jax_twins.dense), 1), (None, 0))(LAYER, BATCH)
    with ThreadPoolExecutor(4) as pool:
        for got in pool.map(lambda _: gradient(LAYER, BATCH), range(200)):
            assert_same(got, right)


def test_an_operator_pickles():
    assert_same(pickle.loads(pickle.dumps(dense))(LAYER, X), dense(LAYER, X))


@pytest.mark.parametrize("x64", [False, True])
def test_an_integer_keeps_its_value_or_is_refused(x64):
    widened, large = to_jax(kernels.widened), 3_000_000_000
    with jax.enable_x64(x64):
        for longs in [np.uint32([large]), jnp.array([large], jnp.uint32)]:
            assert [it.tolist() for it in widened([], large, longs, 1 << 40)] == [[], large, [large], 1 << 40]
        for bad in [300, -1]:
            with pytest.raises(OverflowError, match=f"`bytes`: {bad} doesn't fit in uint8"):
                widened([1, bad], 0, [], 0)
        with pytest.raises(FAILURES, match="300 .* is not a value of type u8"):
            jax.jit(lambda byte: widened([byte], 0, [], 0))(300)[0].block_until_ready()
        with pytest.raises(FAILURES, match="-1 .* is not a value of type u32"):
            jax.jit(widened)([], -1, [], 0)[0].block_until_ready()
    for longs in [[1 << 40], np.int64([1 << 40]), kernels.Array(np.int64([1 << 40]))]:
        with jax.enable_x64(False), pytest.raises(OverflowError, match="`longs`"):
            widened([], 0, longs, 0)
