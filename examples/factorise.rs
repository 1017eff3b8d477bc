//! Choosing the rank of a dense or a sparse matrix, and fitting it.

use nmf_verify::ndarray::array;
use nmf_verify::{Dataset, choose_rank, factorise, sprs::CsMat};

fn main() -> nmf_verify::Result<()> {
    let counts = array![[90., 80., 2., 1.], [70., 95., 0., 3.], [1., 2., 60., 85.], [0., 4., 75., 90.]];
    let sparse = CsMat::csc_from_dense(counts.view(), 0.0);
    for dataset in [Dataset::dense(counts)?, Dataset::sparse(&sparse)?] {
        let found = factorise(&dataset, choose_rank(&dataset)?.rank())?;
        println!("U =\n{:.2}\nV =\n{:.0}", found.factors.u, found.factors.v);
    }
    Ok(())
}
