//! The paper's Table 1, as typed rows and as Markdown.

fn main() -> nmf_verify::Result<()> {
    let table = nmf_verify::Table1::measure(8, 1)?; // replicates and seed
    for entry in &table.entries {
        println!("n = {}: λ̂ = {}", entry.ours.setting.n, entry.ours.lambda_hat);
    }
    println!("{}", table.to_markdown()); // or to_latex()
    Ok(())
}
