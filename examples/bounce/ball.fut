-- A ball that falls through air onto a floor that gives way.

type material = {drag: f64, stiffness: f64, damping: f64}

def gravity = 9.81f64
def steps_per_frame = 100i64

-- The floor pushes only while the ball is in it, and never pulls.
def acceleration (m: material) (height: f64) (speed: f64) =
  let floor = if height < 0 then f64.max 0 (-height * m.stiffness * (1 - m.damping * speed)) else 0
  in floor - gravity - m.drag * speed * f64.abs speed

-- | The ball's height in each frame of a film, after it is dropped from `start`.
entry heights (frames: i64) (frame_time: f64) (start: f64) (m: material) : [frames]f64 =
  let dt = frame_time / f64.i64 steps_per_frame
  let advance state =
    loop (height, speed) = state for _step < steps_per_frame do
      let speed = speed + dt * acceleration m height speed
      in (height + dt * speed, speed)
  let (film, _) =
    loop (film, state) = (replicate frames 0, (start, 0)) for frame < frames do
      (film with [frame] = state.0, advance state)
  in film
