//! String comparison for `Intl.Collator`.

use icu_collator::Collator;
use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_locale_core::Locale;
use rquickjs::{Ctx, Exception, Function, Object, Result};

use crate::convert::Text;

pub fn add_functions(module: &Object<'_>) -> Result<()> {
    module.set("createComparator", Function::new(module.ctx().clone(), create_comparator)?)
}

/// The Unicode extension of `tag` selects the collation type, the case order and numeric ordering.
fn create_comparator(
    ctx: Ctx<'_>,
    tag: String,
    sensitivity: String,
    ignores_punctuation: bool,
) -> Result<Function<'_>> {
    let mut options = CollatorOptions::default();
    options.strength = Some(match sensitivity.as_str() {
        "base" | "case" => Strength::Primary,
        "accent" => Strength::Secondary,
        _ => Strength::Tertiary,
    });
    options.case_level = Some(if sensitivity == "case" { CaseLevel::On } else { CaseLevel::Off });
    options.alternate_handling =
        Some(if ignores_punctuation { AlternateHandling::Shifted } else { AlternateHandling::NonIgnorable });
    let collator = Locale::try_from_str(&tag)
        .ok()
        .and_then(|locale| Collator::try_new(locale.into(), options).ok())
        .ok_or_else(|| Exception::throw_range(&ctx, &format!("Intl.Collator does not support the locale {tag}")))?;
    Function::new(ctx, move |left: Text, right: Text| collator.compare(&left.0, &right.0) as i32)
}
