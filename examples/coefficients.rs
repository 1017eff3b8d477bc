//! A model's exact coefficients, and a bound tested over random models.

use nmf_verify::{Coefficients, Model, Sizes, quickcheck::quickcheck, ratio};

fn under_the_papers_bound(model: Model) -> bool {
    let known = Coefficients::of(&model);
    known.lambda.upper <= known.lambda_upper
}

fn main() -> nmf_verify::Result<()> {
    let model = Model::with_shape(Sizes::new(4, 4, 2, 1), ratio(2, 1))?; // M, N, H, H0 and φ
    assert_eq!(Coefficients::of(&model).lambda_exact, Some(ratio(5, 1)));
    quickcheck(under_the_papers_bound as fn(Model) -> bool); // a failure shrinks to a smallest model
    Ok(())
}
