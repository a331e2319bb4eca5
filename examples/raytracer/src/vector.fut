-- | A point, a direction, or a colour's red, green and blue.
type vec3 = (f32, f32, f32)

def (+^) ((a, b, c): vec3) ((x, y, z): vec3) : vec3 = (a + x, b + y, c + z)
def (-^) ((a, b, c): vec3) ((x, y, z): vec3) : vec3 = (a - x, b - y, c - z)
def (*^) (k: f32) ((x, y, z): vec3) : vec3 = (k * x, k * y, k * z)
def tint ((a, b, c): vec3) ((x, y, z): vec3) : vec3 = (a * x, b * y, c * z)
def dot ((a, b, c): vec3) ((x, y, z): vec3) = a * x + b * y + c * z
def cross ((a, b, c): vec3) ((x, y, z): vec3) : vec3 = (b * z - c * y, c * x - a * z, a * y - b * x)
def unit (v: vec3) = (1 / f32.sqrt (dot v v)) *^ v
def blend (t: f32) (from: vec3) (to: vec3) = from +^ t *^ (to -^ from)
