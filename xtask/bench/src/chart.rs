//! The main Hit@1 rows, as bars.

use crate::table::{Row, Target};

pub(crate) const SUBJECT: &str = "Hit@1, ";
const LEFT: f64 = 230.0;
const PER_PERCENT: f64 = 4.4;
const ROW: f64 = 44.0;

pub(crate) fn draw(rows: &[Row]) -> String {
    let bars = rows.iter().filter_map(|row| {
        let Target::AtLeast(_) = row.target else { return None };
        Some((row.measure.strip_prefix(SUBJECT)?, row.baseline?, row.measured))
    });
    let bars: Vec<String> = (1..)
        .zip(bars)
        .map(|(place, (label, baseline, measured))| {
            let top = f64::from(place) * ROW;
            format!(
                r#"<text x="{}" y="{}" text-anchor="end">{label}</text>{}{}"#,
                LEFT - 10.0,
                top + 20.0,
                bar(top, measured, "#d98e04"),
                bar(top + 16.0, baseline, "#b4b8bf"),
            )
        })
        .collect();
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{}" font-family="sans-serif" font-size="13" role="img">
<title>Hit@1 of Hive and of the best baseline</title><rect width="100%" height="100%" fill="#fff"/>
<text x="{LEFT}" y="22">Right skill first, %: <tspan fill="#b87700">■ Hive</tspan> <tspan fill="#7d828a">■ best baseline</tspan></text>
{}
</svg>
"##,
        (bars.len() + 1) as f64 * ROW,
        bars.join("\n")
    )
}

fn bar(top: f64, percent: f64, colour: &str) -> String {
    let width = percent * PER_PERCENT;
    format!(
        r#"<rect x="{LEFT}" y="{top}" width="{width:.0}" height="15" fill="{colour}"/><text x="{:.0}" y="{}">{percent:.1}</text>"#,
        LEFT + width + 5.0,
        top + 12.0
    )
}
