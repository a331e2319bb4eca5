import "vector"

-- | How a surface looks. A mirror has a tint, and tiles have two colours.
type finish = #paint vec3 | #mirror vec3 | #tiles vec3 vec3

type sphere = {centre: vec3, radius: f32, finish: finish}

-- | `zoom` is the distance to a screen of height 1.
type camera = {eye: vec3, target: vec3, zoom: f32}

type ray = {from: vec3, along: vec3}

def distance (ray: ray) (sphere: sphere) : f32 =
  let offset = sphere.centre -^ ray.from
  let middle = dot offset ray.along
  let half = f32.sqrt (middle * middle - dot offset offset + sphere.radius * sphere.radius)
  in if middle - half > 0.01 then middle - half else f32.inf

-- | The distance to the first sphere on a ray, and its index.
def nearest [n] (spheres: [n]sphere) (ray: ray) : (f32, i64) =
  loop (best, at) = (f32.inf, -1) for i < n do
    let d = distance ray spheres[i]
    in if d < best then (d, i) else (best, at)

def sky ((_, up, _): vec3) = blend (f32.sqrt (f32.max 0 up)) (1, 0.85, 0.7) (0.15, 0.35, 0.85)

-- | A surface's own colour at a point, and the tint of what it reflects.
def surface (finish: finish) ((x, _, z): vec3) (gloss: f32) : (vec3, vec3) =
  match finish
  case #paint colour -> (colour, (gloss, gloss, gloss))
  case #mirror colour -> ((0, 0, 0), colour)
  case #tiles even odd -> (if (f32.floor x + f32.floor z) % 2 == 0 then even else odd, (gloss, gloss, gloss))

def trace (spheres: []sphere) (sun: vec3) (ray: ray) : vec3 =
  let (light, _, _, _) =
    loop (light, weight, ray, bounces) = ((0, 0, 0), (1, 1, 1), ray, 6i32) while bounces > 0 do
      let (far, at) = nearest spheres ray
      in if at < 0 then (light +^ tint weight (sky ray.along), weight, ray, 0) else
         let point = ray.from +^ far *^ ray.along
         let normal = unit (point -^ spheres[at].centre)
         let facing = -(dot normal ray.along)
         let onward = {from = point, along = unit (ray.along +^ (2 * facing) *^ normal)}
         let gloss = 0.05 + 0.95 * (1 - facing) ** 5
         let (colour, reflected) = surface spheres[at].finish point gloss
         let sunlit = f32.bool ((nearest spheres {from = point, along = sun}).1 < 0)
         let diffuse = (1 - gloss) * (0.22 + 0.85 * sunlit * f32.max 0 (dot normal sun))
         let glint = sunlit * f32.max 0 (dot onward.along sun) ** 150
         let here = diffuse *^ colour +^ (glint, glint, glint)
         in (light +^ tint weight here, tint weight reflected, onward, bounces - 1)
  in light

-- | Draws a scene as rows of red, green and blue bytes, with 16 rays for each pixel.
entry render (width: i64) (height: i64) (camera: camera) (sun: vec3) (spheres: []sphere) : [height][width][3]u8 =
  let ahead = unit (camera.target -^ camera.eye)
  let right = unit (cross ahead (0, 1, 0))
  let down = cross ahead right
  let sample (x: f32) (y: f32) =
    let sideways = ((x - f32.i64 width / 2) / f32.i64 height) *^ right +^ (y / f32.i64 height - 0.5) *^ down
    in trace spheres (unit sun) {from = camera.eye, along = unit (camera.zoom *^ ahead +^ sideways)}
  let byte (light: f32) = u8.f32 (255 * f32.sqrt (f32.min 1 (light / 16)))
  let pixel y x =
    let samples = tabulate 16 (\i -> sample (f32.i64 (4 * x + i % 4) / 4) (f32.i64 (4 * y + i / 4) / 4))
    let (red, green, blue) = reduce (+^) (0, 0, 0) samples
    in [byte red, byte green, byte blue]
  in tabulate_2d height width pixel
