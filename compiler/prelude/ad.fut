-- Automatic differentiation. A name that ends in 2 also gives the function's own result, first.

import "soacs"

-- | Forward mode: how the result changes when `x` changes by `tangent`.
def jvp2 'a 'b (f: a -> b) (x: a) (tangent: a) : (b, b) = intrinsics.jvp f x tangent

-- | Reverse mode: how sensitive the result, weighted by `adjoint`, is to each part of `x`.
def vjp2 'a 'b (f: a -> b) (x: a) (adjoint: b) : (b, a) = intrinsics.vjp f x adjoint

def jvp 'a 'b (f: a -> b) (x: a) (tangent: a) : b = let (_, change) = jvp2 f x tangent in change
def vjp 'a 'b (f: a -> b) (x: a) (adjoint: b) : a = let (_, sensitivity) = vjp2 f x adjoint in sensitivity

def jmp 'a 'b [n] (f: a -> b) (x: a) (tangents: [n]a) : [n]b = map (jvp f x) tangents
def mjp 'a 'b [n] (f: a -> b) (x: a) (adjoints: [n]b) : [n]a = map (vjp f x) adjoints
def jmp2 'a 'b [n] (f: a -> b) (x: a) (tangents: [n]a) : (b, [n]b) = (f x, jmp f x tangents)
def mjp2 'a 'b [n] (f: a -> b) (x: a) (adjoints: [n]b) : (b, [n]a) = (f x, mjp f x adjoints)

-- | `f x`, whose reverse derivative is `backward result adjoint`. Variables that `f` captures get no adjoint.
def with_vjp 'a 'b (f: a -> b) (backward: (res: b) -> (b_adj: b) -> a) (x: a) : b = intrinsics.with_vjp f backward x

-- | `with_vjp` for a function that also gives what its reverse derivative needs to remember.
def with_vjp_tape 'a 'b 'c (f: a -> (c, b)) (backward: (c, b) -> a) (x: a) : b =
  let (_, result) = with_vjp f (\(forward: (c, b)) (adjoint: (c, b)) -> backward (forward.0, adjoint.1)) x
  in result
