//! The compiler's own kernel for each product: the nest that gets threads, vectors and tiles.

use super::Product;
use crate::ir::code::Code;
use crate::ir::{Atom, Fold, ScalarOp};

/// The sizes of the factors agree.
pub(super) fn emit(code: &mut Code, product: Product, left: Atom, right: Atom) -> Atom {
    match product {
        Product::Dot => {
            let (count, zero) = (code.size(left, 0), Atom::zero(code.ty(left).element));
            let folds = vec![Fold::Reduce(code.operator(ScalarOp::Add, zero))];
            code.sweep(count, (vec![zero], folds), Vec::new(), |code, index, sum| {
                let factors = code.rows_at(&[left, right], index);
                let term = code.scalar(ScalarOp::Multiply, &factors);
                vec![code.scalar(ScalarOp::Add, &[sum[0], term])]
            })[0]
        }
        Product::Gemv => code.map_rows(&[left], Vec::new(), |code, _, rows| emit(code, Product::Dot, rows[0], right)),
        Product::Gemm => {
            let (width, columns) = (code.size(right, 1), code.transpose(right));
            code.map_rows(&[left], vec![width], |code, _, rows| emit(code, Product::Gemv, columns, rows[0]))
        }
    }
}
