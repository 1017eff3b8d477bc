//! Proving algebra for every value of its variables. A failing test prints the statement and a witness.

const CLAIMS: &str = "
    int M, N, r
    assume 0 <= r <= min(M, N)
    claim dimension: r * (M + N - r) <= M * N
    refute too_bold: r * (M + N) <= M * N";

#[test]
fn the_algebra_holds() {
    nmf_verify::assert_claims(CLAIMS);
}

fn main() -> nmf_verify::Result<()> {
    println!("{:?}", nmf_verify::prove_claims(CLAIMS)?);
    Ok(())
}
