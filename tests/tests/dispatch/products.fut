-- Each product is compared with loops that nothing recognises. The elements are small whole numbers, so every order of
-- adding gives the same sums.

module products (R: float) = {
  def matrix (n: i64) (m: i64) (seed: i64) : [n][m]R.t =
    #[opaque] tabulate_2d n m (\i j -> R.i64 ((i * 7 + j * j + seed) % 5 - 2))

  def slow [n] [m] [p] (a: [n][m]R.t) (b: [m][p]R.t) : [n][p]R.t =
    tabulate_2d n p (\i j -> (loop (sum, k) = (R.i32 0, 0) while k < m do (sum R.+ a[i, k] R.* b[k, j], k + 1)).0)

  def same [n] (xs: [n]R.t) (ys: [n]R.t) = and (map2 (R.==) xs ys)

  #[dispatch(dot)]
  def dot [n] (xs: [n]R.t) (ys: [n]R.t) : R.t = R.sum (map2 (R.*) xs ys)

  #[dispatch(gemv)]
  def gemv [n] [m] (a: [n][m]R.t) (xs: [m]R.t) : [n]R.t = map (dot xs) a

  #[dispatch(gemm)]
  def gemm [n] [m] [p] (a: [n][m]R.t) (b: [m][p]R.t) : [n][p]R.t = map (gemv (transpose b)) a

  -- One of four layouts: dense, transposed, a part of a wider one, or one that has to be copied.
  def laid_out (n: i64) (m: i64) (layout: i64) : [n][m]R.t =
    match layout
    case 0 -> matrix n m 1
    case 1 -> transpose (matrix m n 2)
    case 2 -> (matrix (n + 1) (m + 3) 3)[1:, 2:m + 2] :> [n][m]R.t
    case _ -> (matrix n (2 * m) 4)[::-1, ::2] :> [n][m]R.t

  def agrees (case_: [5]i64) : bool =
    let (n, m, p) = (case_[0], case_[1], case_[2])
    let (a, b) = (laid_out n m case_[3], laid_out m p case_[4])
    let expected = slow a b
    in same (flatten (gemm a b)) (flatten expected)
       && (p == 0 || same (gemv a b[:, 0]) expected[:, 0])
       && (n == 0 || p == 0 || dot a[n - 1] b[:, 0] R.== expected[n - 1, 0])
}

module single = products f32
module double = products f64

-- | The cases that disagree.
entry main (cases: [][5]i64) : [][5]i64 =
  loop wrong = [] for it in cases do
    if single.agrees it && double.agrees it then wrong else wrong ++ [it]
