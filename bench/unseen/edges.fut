-- An image pipeline: grey from packed colours, equalisation, a 3x3 blur, and Sobel's edges.
-- ==
-- random input { [720][1280]u32 } auto output

def channels (pixel: u32) = ((pixel >> 16) & 0xff, (pixel >> 8) & 0xff, pixel & 0xff)

def grey (pixel: u32) : u8 =
  let (r, g, b) = channels pixel
  in u8.u32 ((77 * r + 150 * g + 29 * b) >> 8)

def equalise [h] [w] (image: [h][w]u8) : [h][w]u8 =
  let pixels = flatten image
  let counts = reduce_by_index (replicate 256 0i64) (+) 0 (map i64.u8 pixels) (map (const 1) pixels)
  let levels = map (\below -> u8.i64 (255 * below / (h * w))) (scan (+) 0 counts)
  in unflatten (map (\p -> levels[i32.u8 p]) pixels)

def convolve [h] [w] (kernel: [3][3]i32) (image: [h][w]i32) : [h][w]i32 =
  tabulate_2d h w \y x ->
    if y == 0 || x == 0 || y == h - 1 || x == w - 1
    then 0
    else let window = image[y - 1:y + 2, x - 1:x + 2] :> [3][3]i32
         in i32.sum (map2 (*) (flatten kernel) (flatten window))

entry main [h] [w] (image: [h][w]u32) : [h][w]u8 =
  let smooth =
    map (map grey) image
    |> equalise
    |> map (map i32.u8)
    |> convolve [[1, 2, 1], [2, 4, 2], [1, 2, 1]]
    |> map (map (/ 16))
  let sobel = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]
  let strength dx dy = u8.f32 (f32.min 255 (f32.sqrt (f32.i32 (dx * dx + dy * dy))))
  in map2 (map2 strength) (convolve sobel smooth) (convolve (transpose sobel) smooth)
