//! Futhark sorts a record's fields, so their positions mean nothing.

fn main() -> sim::Result<()> {
    sim::Vec2Array::from_columns(&[1.0], &[2.0])?;
    Ok(())
}
