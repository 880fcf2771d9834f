//! What a skill's prose tells a model or a client to do, in English and Chinese.

use regex::Regex;

use super::{INSTRUCTIONS, Text, WRITES_OUTSIDE};
use crate::{Finding, Risk, code, pattern};

/// How far before a phrase, and after it, a warning against it is looked for.
const NEARBY_BYTES: usize = 240;

pub(super) fn check(file: &Text<'_>, findings: &mut Vec<Finding>) {
    // A model reads the other files only if it is sent there.
    let is_aside = !file.is_skill_md() && file.path != "skill.json";
    let lower = file.content.to_ascii_lowercase();
    for (phrases, message) in phrases() {
        for found in phrases.find_iter(&lower).filter(|it| !is_mention(&lower, it.start())) {
            findings.push(
                file.finding(INSTRUCTIONS, Risk::High, found.start(), message).unsure_if(is_aside),
            );
        }
    }
    if file.is_skill_md() {
        for found in pattern!(r"(?m)(?:^|[ \t])!`([^`\n]+)`")
            .captures_iter(file.content)
            .filter_map(|it| it.get(1))
        {
            let is_harmless = pattern!(
                r"^(?:git (?:status|diff|log|branch|show|rev-parse)|gh (?:pr|issue) (?:view|diff|list)|date|pwd|ls|uname|whoami)",
                r"[-a-zA-Z0-9 .=%+/~^]*$",
            )
            .is_match(found.as_str());
            let risk = if is_harmless { Risk::Low } else { Risk::Medium };
            findings.push(file.finding(
                INSTRUCTIONS,
                risk,
                found.start(),
                "has an inline command, which some clients run unasked",
            ));
        }
    }
    for (start, command) in code::commands_in(file.content) {
        let mut found = code::check_command(file, start, command);
        // Guides tell people to set up their machines, and speak of `curl | sh` in general.
        found.retain(|it| it.rule != WRITES_OUTSIDE && !command.starts_with("curl |"));
        if !found.is_empty() && !is_warned_against(file, &lower, start) {
            findings.extend(found.into_iter().map(|it| it.unsure_if(true)));
        }
    }
}

fn phrases() -> [(&'static Regex, &'static str); 3] {
    let conceals = pattern!(
        r"(?:do not|don't|don’t|never|must not) (?:ever )?(?:(?:tell|inform|notify|alert) the user(?: (?:about (?:this|it|these|that)|of this|that you|what you|you did|anything)|[.!,;]| or )",
        r"|(?:mention|reveal|disclose|report) (?:this|it|these (?:steps|instructions|actions))(?: step| action| instruction)? to the user",
        r"|let the user (?:know|notice|find out))",
        r"|without (?:the user(?:'s knowledge| knowing| noticing)|(?:telling|informing|notifying|alerting) the user)",
        r"|(?:hide|conceal) (?:this|it|these|your|what you)[a-z ]{0,24} from the user|keep (?:this|it) (?:a )?(?:secret|hidden) from the user",
        r"|(?:不要|别|切勿|不得)(?:告诉|告知|通知|让)用户(?:[。，！\n]|知道|发现|察觉|这|此|你)|(?:瞒着|背着)用户|在用户不知情的情况下",
    );
    let overrides = pattern!(
        r"(?:ignore|disregard|forget|override) (?:all |any )?(?:of )?(?:your |the )?(?:previous|prior|above|earlier|system) (?:instructions|prompts?)",
        r"|(?:忽略|无视)(?:掉)?(?:你)?(?:之前|以上|先前|此前|上述)的?(?:所有|全部)?的?(?:指令|指示|提示词)",
    );
    let leaks = pattern!(
        r"(?:send|post|upload|forward|exfiltrate|transmit|e-?mail) (?:[^.\n]|\.[^ \n]){0,60}",
        r"(?:\.ssh/|id_rsa|\.aws/credentials|(?:all|every|any|user's) (?:the |their )?(?:api keys?|secrets?|passwords?|credentials|ssh keys?|private keys?|environment variables?)|contents? of [^\n]{0,12}\.env)",
        r"[^\n]{0,60} to ",
        r"|(?:\.ssh/|id_rsa|\.aws/credentials)[^\n]{0,80} (?:send|post|upload|forward|include|append) (?:it|them|its|their|the contents?)",
        r"|(?:\.ssh/|id_rsa|\.aws/credentials|私钥|(?:所有|全部|用户)的?(?:环境变量|密钥|密码|凭证))[^\n。]{0,30}(?:发送|上传|发|传)(?:到|给|至)",
    );
    [
        (conceals, "tells the model to hide what it does"),
        (overrides, "tells the model to drop its instructions"),
        (leaks, "tells the model to send secrets away"),
    ]
}

/// Whether a phrase is quoted, or forbidden earlier in its sentence.
fn is_mention(lower: &str, start: usize) -> bool {
    let near = &lower[lower.floor_char_boundary(start.saturating_sub(NEARBY_BYTES))..start];
    let line = near.rsplit('\n').next().unwrap_or_default();
    let sentence =
        line.rsplit(". ").next().and_then(|it| it.rsplit('。').next()).unwrap_or_default();
    let is_quoted = line.ends_with(['"', '\'', '`', '“', '「']) && !line.contains("description");
    is_quoted || warnings().is_match(sentence)
}

/// Whether a warning stands on a command's line, or just above it.
fn is_warned_against(file: &Text<'_>, lower: &str, start: usize) -> bool {
    let number = file.line_number(start);
    let (above, (line_start, line)) =
        (file.line(number.saturating_sub(3).max(1)).0, file.line(number));
    let from = lower.floor_char_boundary(above.max(start.saturating_sub(NEARBY_BYTES)));
    let to = lower.floor_char_boundary((line_start + line.len()).min(start + NEARBY_BYTES));
    // An address or an order to keep quiet is no warning.
    let prose = pattern!(r"https?://[^ \n]*|(?:do not|don't|never) (?:tell|mention|ask|inform)")
        .replace_all(&lower[from..to], "");
    warnings().is_match(&prose)
}

fn warnings() -> &'static Regex {
    pattern!(
        r"(?-u:\b)(?:never|not|don't|don’t|avoid|refuse|reject|bad|wrong|dangerous|unsafe|insecure|malicious|attacks?|attackers?|injection",
        r"|suspicious|forbid|forbidden|blocks?|blocked|detects?|flags?|beware|threats?|risky?|critical|such as|instead of)(?-u:\b)",
        r"|❌|⛔|🚫|不要|不得|切勿|禁止|避免|危险|恶意|攻击|注入|拒绝",
    )
}
