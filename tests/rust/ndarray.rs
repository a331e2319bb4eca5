//! The feature `ndarray`.

#[test]
fn views_go_in_whatever_their_layout_and_come_out_without_a_copy() -> sim::Result<()> {
    let ctx = sim::Context::new()?;
    let rows = ndarray::array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    assert_eq!(ctx.row_sums(rows.view())?.to_vec()?, [6.0, 15.0]);
    assert_eq!(ctx.row_sums(rows.t())?.to_vec()?, [5.0, 7.0, 9.0]);
    let grid = ctx.grid(2, 3)?;
    let view = grid.view().unwrap();
    assert_eq!((view[[1, 2]], view.as_ptr()), (12.0, grid.as_slice().unwrap().as_ptr()));
    Ok(())
}

#[test]
fn arrays_go_in_by_reference_and_are_copied_out() -> sim::Result<()> {
    let ctx = sim::Context::new()?;
    let xs = ndarray::array![1.0, 2.0, 3.0];
    assert_eq!(ctx.poke(&xs, 0, 9.0)?.to_ndarray()?, ndarray::array![9.0, 2.0, 3.0]);
    assert_eq!(ctx.identity(&xs.slice(ndarray::s![..;-2]))?.to_vec()?, [3.0, 1.0]);
    assert_eq!(ctx.grid(0, 3)?.to_ndarray()?.dim(), (0, 3));
    Ok(())
}
