"""PyTorch tensors and custom operators: on the GPU if there is one, and otherwise on the interpreter."""

import pytest

import tilec

torch = pytest.importorskip("torch")

from tilec.torch import custom_op  # noqa: E402

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

SOURCE = """
@specialize(T = [f32])
kernel copy<T>(x: T[N], out: mut T[N]) { grid i in tiles(N, 64); out[i] = x[i]; }

kernel update<const SIGN = 1>(x: mut f32[N], extra?: f32[N], by: f32, times: i64, low: mut f32[N], high: mut f32[N]) {
  grid i in tiles(N, 64);
  let v = x[i] + SIGN * by * times + (extra[i] ?? 0);
  x[i] = v;
  low[i] = v - 1;
  high[i] = v + 1;
}
"""


@pytest.fixture(scope="module")
def k():
    return tilec.compile(SOURCE, interpret=True)


@pytest.fixture(scope="module")
def matmul():
    kernel = tilec.load("samples/matmul.tile", interpret=True).matmul
    operator = custom_op("tests::matmul", kernel, outputs={"c": lambda a, b: a.new_empty(a.shape[0], b.shape[1])})

    def backward(context, gradient):
        a, b = context.saved_tensors
        return operator(gradient, b.t()), operator(a.t(), gradient)

    operator.register_autograd(backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs))
    return operator


def whole_numbers(*shape):
    """Small enough that their products and sums are exact."""
    return torch.randint(-2, 3, shape, device=DEVICE).half()


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2", "uint16", "bool"])
def test_element_types(k, dtype):
    x = torch.tensor([0, 1, 3]).to(getattr(torch, dtype)).to(DEVICE)
    out = torch.empty_like(x)
    k.copy(x, out, T=x.dtype)
    assert out.tolist() == x.tolist()


def test_a_view_of_a_parameter(k):
    out = torch.empty(4, device=DEVICE)
    k.copy(torch.nn.Parameter(torch.arange(5.0, device=DEVICE))[1:], out)
    assert out.tolist() == [1, 2, 3, 4]


def test_a_tensor_with_no_memory_is_refused(k):
    for x in (torch.empty(4, device="meta"), torch.ones(4).to_sparse()):
        with pytest.raises(tilec.ArgumentError, match="`x`"):
            k.copy(x, torch.empty(4))


def test_gradients_under_torch_compile(matmul):
    def gradients(loss, a, b):
        return torch.autograd.grad(loss(a, b), (a, b))

    compiled = torch.compile(lambda a, b: matmul(a + 1, b).float().sum(), fullgraph=True, dynamic=True)
    for m, n, inner in [(20, 24, 16), (33, 9, 7)]:
        a, b = whole_numbers(m, inner).requires_grad_(), whole_numbers(inner, n).requires_grad_()
        expected = gradients(lambda a, b: ((a + 1).float() @ b.float()).sum(), a, b)
        torch.testing.assert_close(gradients(compiled, a, b), expected, rtol=0, atol=0)


def test_pytorchs_own_checks(matmul):
    results = torch.library.opcheck(matmul, (whole_numbers(5, 8).requires_grad_(), whole_numbers(8, 3)))
    assert set(results.values()) == {"SUCCESS"}


def test_an_operator_that_changes_an_argument_and_returns_two(k):
    outputs = dict.fromkeys(["low", "high"], lambda x, *_: torch.empty_like(x))
    update = custom_op("tests::update", k.update, outputs=outputs, constants={"SIGN": -1})
    x = torch.tensor([10.0], device=DEVICE)
    low, high = torch.compile(lambda x: update(x, None, 0.5, 4), fullgraph=True, backend="aot_eager")(x)
    assert (low.item(), x.item(), high.item()) == (7, 8, 9)
    with pytest.raises(tilec.ArgumentError, match="`by` is not a `mut` parameter"):
        custom_op("tests::wrong", k.update, outputs={"by": torch.empty_like})
