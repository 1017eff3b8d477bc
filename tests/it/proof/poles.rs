//! Tests the `rlct` command, and the two derivations of Lemma 3.1.

use crate::support::{create_command, run_expecting_error, run_for_json};
use nmf_verify::exact::Number;
use nmf_verify::exact::Polynomial;
use nmf_verify::exact::blowup::Factors;
use nmf_verify::exact::ideal::Pole;

#[test]
fn rlct_gives_the_known_values() {
    for (arguments, lambda, multiplicity) in [
        // The first four are in Shaowei Lin's notes on learning coefficients, halved for the sum of squares.
        ("x*y", "1/2", 2),
        ("x^4 x^2*y x*y^3 y^4", "5/16", 1),
        ("x^4 x^2*y x*y^3 y^4 --weight x", "1/2", 2),
        ("x*y y^2*p y^2*q y^2*r --weight y^4", "3/2", 1),
        ("x y z", "3/2", 1),
        ("alpha*beta beta*theta_1 alpha*theta_1", "3/4", 1),
        ("rate*w_in ab_", "1", 2),
        ("x^2+y^2-z^2", "1/2", 1),
        ("x^2/2-0.5y**3", "5/12", 1),
        ("x+y --positive x,y", "1", 1),
        ("x-y --positive x,y", "1/2", 1),
        ("(x-1)^2*y --anywhere x", "1/4", 1),
        ("--model regression --rows 3 --cols 3 --rank 3", "7/2", 2),
        ("--model deep-linear --widths 2,2,2,2", "3/2", 3),
        ("--model nmf --truth 1,2;2,4 --phi 1/8", "13/8", 2),
        ("x^1e3", "1/2000", 1),
        ("1e3*x", "1/2", 1),
        ("x*y*z", "1/2", 3),
        ("x*y,y*z,z*x", "3/4", 1),
        ("x^2 x*y y^2", "1/2", 1),
        ("3x**2y^2 --weight t^5", "1/4", 2),
        ("x^1000000000", "1/2000000000", 1),
        ("u1*v u2*v --weight u1^(-1/2)*u2^-0.5", "1/2", 2),
    ] {
        let report = run_for_json(&["rlct"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>());
        assert_eq!(
            report["results"],
            serde_json::json!([{"lambda": lambda, "multiplicity": multiplicity, "lower": lambda, "upper": lambda}]),
            "{arguments}"
        );
    }
}

#[test]
fn zero_cells_of_an_nmf_truth_have_the_poisson_loss() {
    // The values are those of `bounds`, which derives them without a resolution.
    for (flags, lambda, multiplicity) in [
        ("--truth 1,0;0,1 --rank 2 --phi 1", "5", 1),
        ("--truth 1,0;0,1 --rank 2 --phi-u 2 --phi-v 1/4", "11/2", 1),
        ("--truth 1,2;0,0 --rank 1 --phi-u 1/3 --phi-v 1", "4/3", 1),
        ("--truth 1,1;0,1 --rank 2 --phi 1", "7/2", 1),
        ("--rows 3 --cols 2 --true-rank 0 --phi 1/4", "1", 1),
    ] {
        let report =
            run_for_json(&["rlct", "--model", "nmf"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>());
        let result = &report["results"][0];
        assert!(result["lambda"] == lambda && result["multiplicity"] == multiplicity, "{flags}: {result}");
    }
}

#[test]
fn rlct_rejects_invalid_polynomials_and_ideals_without_a_pole() {
    let nested = format!("{}x{}", "(".repeat(5000), ")".repeat(5000));
    for (arguments, cause) in [
        ("x+*y", "generator:1:3: expected a polynomial"),
        ("x+1", "not zero at the origin"),
        ("x^2+1 --anywhere x", "no common real zero"),
        ("x/y+x", "divides by a variable"),
        ("(x+y)^(1/2)", "not an integer"),
        ("tanh(x)", "no functions"),
        ("x --weight x+y", "not a monomial"),
        ("x --positive t", "--positive"),
        ("(x+y)^1000000", "degree"),
        ("(a+b+c+d+e+f+g+h)^100+a", "limit"),
        (&nested, "brackets"),
        ("--model regression --rows 1000000", "limit"),
        ("--model nmf --truth 1,0;0,1 --rank 1", "contain the truth"),
        ("x^1/2", "needs brackets"),
        ("x^y", "must be a constant"),
        ("1", "constant"),
        ("0*x", "zero"),
        ("x^-1", "negative power"),
        ("xy^3", "write x*y"),
        ("x --weight x^-1", "--weight"),
    ] {
        let message =
            run_expecting_error(&["rlct"].into_iter().chain(arguments.split(' ')).collect::<Vec<_>>());
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}

#[test]
fn rlct_rejects_ambiguous_names() {
    for (arguments, product) in [
        (&["p1p2", "p2p3", "p1p3"][..], "p1*p2"),
        (&["ab", "bc", "ac"], "a*b"),
        (&["abcd"], "a*b*c*d"),
        (&["a_1b_1"], "a_1*b_1"),
        (&["alphabeta"], "alpha*beta"),
        (&["αβ"], "α*β"),
        (&["x", "--weight", "st"], "s*t"),
    ] {
        let message = run_expecting_error(&[&["rlct"], arguments].concat());
        assert!(message.contains(&format!("write {product},")), "{message}");
    }
}

#[test]
fn an_undecided_pole_has_bounds_and_exits_with_1() {
    let arguments = ["rlct", "x^2 - y^3", "--budget", "0", "--estimate", "--format", "json"];
    let run = create_command().args(arguments).assert().code(1);
    let report: serde_json::Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    let result = &report["results"][0];
    assert!(result["lambda"].is_null() && result["multiplicity"].is_null());
    assert_eq!([&result["lower"], &result["upper"]], ["1/4", "5/12"]);
    let [lambda, error] = ["lambda_hat", "std_error"].map(|key| result[key].as_f64().unwrap());
    // Student's t with 7 degrees of freedom exceeds 6 in magnitude with probability 1/1,800.
    assert!((lambda - 5.0 / 12.0).abs() < 6.0 * error && error < 0.03, "{lambda} ± {error}");
}

#[test]
fn the_charts_show_each_substitution_monomial_and_jacobian() {
    let report = run_for_json(&["rlct", "x^2 + y^2", "--charts"]);
    let charts = report["results"][0]["charts"].as_array().unwrap();
    let mut rows: Vec<_> = charts[1..]
        .iter()
        .map(|chart| ["substitution", "ideal", "jacobian"].map(|key| chart[key].as_str().unwrap()))
        .collect();
    rows.sort_unstable();
    assert_eq!(rows, [["x → y·x", "y²", "y"], ["y → x·y", "x²", "x"]]);
}

#[test]
fn blow_ups_and_newton_polyhedron_give_lemma_3_1_at_larger_sizes() {
    let factors = Factors { rows: 6, cols: 5, rank: 4 };
    let shape_v = Number::with_denominator::<5>(3);
    for (shape_u, lambda, multiplicity) in [(3, 4, 1), (2, 6, 5), (1, 6, 1)] {
        let (shape_u, expected) =
            (Number::ratio(1, shape_u).unwrap(), Pole { lambda: Number::from_integer(lambda), multiplicity });
        assert_eq!(factors.pole_by_newton_polyhedron(&shape_u, &shape_v).unwrap(), expected);
        assert_eq!(factors.pole_by_blow_ups(&shape_u, &shape_v), Some(expected));
    }
}

#[test]
fn jacobians_match_the_papers_example() {
    let factors = Factors { rows: 2, cols: 2, rank: 2 };
    let [u11, v11] = [factors.u_index(0, 0), factors.v_index(0, 0)].map(Polynomial::variable);
    assert_eq!(factors.blow_up_u(0, 0).unwrap().compute_jacobian(), u11);
    assert_eq!(factors.blow_up_v(0, 0).unwrap().compute_jacobian(), v11);
    assert_eq!(factors.blow_up_v_as_printed(0, 0).unwrap().compute_jacobian(), &(&v11 * &v11) * &v11);
}

#[test]
fn blow_up_rejects_an_index_out_of_range() {
    let factors = Factors { rows: 2, cols: 3, rank: 2 };
    assert!(factors.blow_up_u(2, 0).unwrap_err().to_string().contains("`row` = 2 must be less than 2"));
    assert!(factors.blow_up_v(2, 0).unwrap_err().to_string().contains("`component` = 2"));
    assert!(factors.blow_up_v(1, 2).is_ok());
}
