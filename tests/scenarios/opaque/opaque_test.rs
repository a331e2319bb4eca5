//! Opaques whose structure the manifest doesn't give.
#![forbid(unsafe_code)]

use opaque::*;

type Outcome = std::result::Result<(), Box<dyn std::error::Error>>;

#[test]
fn consuming_an_opaque_changes_no_other_value() -> Outcome {
    let ctx = Context::new()?;
    let counts = Array::from_slice(&ctx, [2], &[1, 2])?;
    let first = ctx.bump(ctx.open_tally(&counts)?, 0)?;
    let seen = ctx.counts(&first)?;
    assert_eq!(ctx.counts(ctx.bump(first.clone(), 1)?)?.to_vec()?, [2, 3]);
    assert!(matches!(ctx.bump(first.clone(), 2), Err(Error::Program(_))));
    assert_eq!(ctx.counts(ctx.bump(first, 0)?)?.get([0])?, 3);
    assert_eq!((counts.to_vec()?, seen.to_vec()?, seen.as_slice()), (vec![1, 2], vec![2, 2], None));
    Ok(())
}

#[test]
fn an_opaque_is_stored_and_opens_only_as_its_own_type() -> Outcome {
    let (ctx, other) = (Context::new()?, Context::new()?);
    let stored = ctx.issue(7)?.to_bytes()?;
    assert_eq!(other.redeem(Ticket::from_bytes(&other, &stored)?)?, 7);
    assert_eq!(other.redeem(other.adopt(&ctx.issue(8)?)?)?, 8);
    assert!(matches!(Tally::from_bytes(&ctx, &stored), Err(Error::Stored(it)) if it.contains("ticket")));
    Ok(())
}

#[test]
fn the_kept_sample_is_refused_as_that_of_another_build() -> Outcome {
    let hex = include_str!(env!("STORED_SAMPLES")).lines().find_map(|line| line.strip_prefix("ticket ")).unwrap();
    let bytes: Vec<u8> = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..][..2], 16).unwrap()).collect();
    let refusal = Ticket::from_bytes(&Context::new()?, &bytes);
    assert!(matches!(refusal, Err(Error::Stored(it)) if it.contains("only in the build that stored it")));
    Ok(())
}
