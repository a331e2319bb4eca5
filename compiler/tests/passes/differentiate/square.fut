-- The adjoint of a product.
entry main (x: f64) = vjp (\x -> x * x) x 1
