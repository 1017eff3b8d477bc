fn main() -> std::process::ExitCode {
    nmf_verify::cli::main()
}
