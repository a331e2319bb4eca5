-- A ray caster with shadows, over a scene of sum types. It returns the brightness of each row.
-- ==
-- input { 300i64 400i64 } auto output

module vec3 = {
  type t = (f64, f64, f64)
  def dot ((a, b, c): t) ((x, y, z): t) = a * x + b * y + c * z
  def scale (s: f64) ((x, y, z): t) : t = (s * x, s * y, s * z)
  def unit (v: t) = scale (1 / f64.sqrt (dot v v)) v
  def (+) ((a, b, c): t) ((x, y, z): t) : t = f64.((a + x, b + y, c + z))
  def (-) ((a, b, c): t) ((x, y, z): t) : t = f64.((a - x, b - y, c - z))
}

type ray = {origin: vec3.t, direction: vec3.t}
type shape = #sphere vec3.t f64 | #floor f64
type hit = #miss | #hit {distance: f64, normal: vec3.t}

def along (r: ray) (distance: f64) = r.origin vec3.+ vec3.scale distance r.direction

def intersect (r: ray) (s: shape) : hit =
  match s
  case #floor height ->
    let distance = (height - r.origin.1) / r.direction.1
    in if r.direction.1 < 0 && distance > 1e-6 then #hit {distance, normal = (0, 1, 0)} else #miss
  case #sphere centre radius ->
    let offset = r.origin vec3.- centre
    let b = vec3.dot offset r.direction
    let discriminant = b * b - vec3.dot offset offset + radius * radius
    in if discriminant < 0
       then #miss
       else let distance = -b - f64.sqrt discriminant
            in if distance > 1e-6 then #hit {distance, normal = vec3.unit (along r distance vec3.- centre)} else #miss

def nearer (a: hit) (b: hit) : hit =
  match (a, b)
  case (#miss, _) -> b
  case (_, #miss) -> a
  case (#hit x, #hit y) -> if y.distance < x.distance then b else a

def cast (scene: []shape) (r: ray) : hit = loop best = #miss for s in scene do nearer best (intersect r s)

def shade (scene: []shape) (r: ray) : f64 =
  let sun = vec3.unit (1, 2, -1)
  in match cast scene r
     case #miss -> 0.6 + 0.4 * r.direction.1
     case #hit {distance, normal} ->
       match cast scene {origin = along r distance, direction = sun}
       case #miss -> 0.1 + 0.9 * f64.max 0 (vec3.dot normal sun)
       case #hit _ -> 0.1

entry main (h: i64) (w: i64) : [h]f64 =
  let ball i : shape = #sphere (f64.i64 (i % 6) * 1.5 - 3.75, -0.4, 5 + f64.i64 (i / 6) * 1.5) 0.6
  let scene = [#floor (-1)] ++ tabulate 30 ball
  let pixel y x =
    let direction = vec3.unit ((f64.i64 x - f64.i64 w / 2) / f64.i64 h, 0.2 - f64.i64 y / f64.i64 h, 1)
    in shade scene {origin = (0, 1.5, 0), direction}
  in map f64.sum (tabulate_2d h w pixel)
