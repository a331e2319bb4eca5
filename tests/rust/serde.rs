//! The feature `serde`.

use serde_json::{from_value, json, to_value};
use sim::{Force, Particle, Vec2};

#[test]
fn plain_values_have_futharks_names() -> serde_json::Result<()> {
    let particle = Particle { mass: 2.0, pos: Vec2 { x: 0.5, y: -1.0 } };
    let text = json!({"mass": 2.0, "pos": {"x": 0.5, "y": -1.0}});
    assert_eq!((to_value(particle)?, from_value(text.clone())?), (text, particle));

    let forces = [Force::Calm, Force::Gravity(9.5), Force::Spring(particle.pos, 3.0)];
    let text = json!(["calm", {"gravity": 9.5}, {"spring": [{"x": 0.5, "y": -1.0}, 3.0]}]);
    assert_eq!((to_value(forces)?, from_value(text.clone())?), (text, forces));
    assert!(from_value::<Force>(json!("storm")).is_err());
    Ok(())
}
