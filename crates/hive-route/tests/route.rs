//! Ranking, the decision to activate, and the shortlist's budget.
#![expect(clippy::unwrap_used, reason = "tests")]

use std::sync::Arc;

use hive_core::{
    Confidence, Document, Entry, Hit, Intent, Manifest, Match, Matcher, Phrase, Skill, SkillName,
};
use hive_route::{
    Bm25, Command, Exclusions, Given, Keyword, Overview, Route, Sentence, TokenBudget,
    count_tokens, mentions,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Map, Value, json};

/// Name, description, tags and body.
const SKILLS: &[[&str; 4]] = &[
    ["translator", "Translates text between languages.", "翻译", "Keep the tone."],
    ["ui", "Designs good-looking screens.", "ui", "Use a grid."],
    ["pdf", "Extracts tables from PDF files and fills in forms.", "", "Scans need tesseract."],
    ["summarizer", "把长文章概括成要点。", "总结", "Be brief."],
    ["weather", "Gives the forecast for a city.", "", "Say the temperature."],
];

fn manifest([name, description, tags, _]: [&str; 4]) -> Manifest {
    let mut manifest = Manifest::new(SkillName::new(name).unwrap(), description);
    manifest.tags = tags.split_whitespace().map(str::to_owned).collect();
    manifest
}

fn rank(matcher: &dyn Matcher, skills: &[[&str; 4]], query: &str) -> Vec<Hit> {
    let manifests: Vec<Manifest> = skills.iter().copied().map(manifest).collect();
    let mut documents = manifests.iter().zip(skills).map(|(it, skill)| Document::new(it, skill[3]));
    matcher.index(&mut documents).rank(query, 3)
}

#[track_caller]
fn check(matcher: &dyn Matcher, query: &str, activated: &[&str]) {
    let hits = rank(matcher, SKILLS, query);
    let sure = hits.iter().filter(|hit| hit.confidence == Confidence::Sure);
    assert_eq!(
        sure.map(|hit| SKILLS[hit.document][0]).collect::<Vec<_>>(),
        activated,
        "{query}: {hits:?}"
    );
}

#[test]
fn both_matchers_pick_a_skill_or_nothing() {
    for matcher in [&Bm25 as &dyn Matcher, &Keyword] {
        check(matcher, "翻译成英文：今天天气真好", &["translator"]);
        check(matcher, "translating this", &["translator"]);
        check(matcher, "Summarise this contract", &["summarizer"]);
        check(matcher, "概括文章", &["summarizer"]);
        check(matcher, "fill in this ＰＤＦ form", &["pdf"]);
        for idle in ["good morning", "build", "", "🙂🙂", "help me plan a trip"] {
            assert_eq!(rank(matcher, SKILLS, idle), [], "{idle}");
        }
    }
}

#[test]
fn a_catalog_of_one_still_routes() {
    assert_eq!(
        rank(&Bm25, &SKILLS[..1], "翻译成英文：今天天气真好")[0].confidence,
        Confidence::Sure
    );
}

#[test]
fn long_material_does_not_drown_the_instruction() {
    let material: Vec<String> = (0..100_000).map(|n| format!("word{n}")).collect();
    check(&Bm25, &format!("Translate this:\n{}", material.join(" ")), &["translator"]);
}

#[test]
fn a_name_outweighs_a_description_and_that_a_body() {
    let skills =
        [["a", "other", "", "kiln"], ["b", "kiln", "", "other"], ["kiln", "other", "", "other"]];
    let hits = rank(&Bm25, &skills, "kiln");
    assert_eq!(hits.iter().map(|hit| hit.document).collect::<Vec<_>>(), [2, 1, 0]);
    assert!(hits[2].confidence < Confidence::Sure);
}

#[test]
fn a_rare_word_outweighs_a_common_one_even_among_few_skills() {
    let skills = [["a", "make", "", ""], ["b", "kiln", "", ""]];
    assert_eq!(rank(&Bm25, &skills, "make kiln")[0].document, 1);
}

#[test]
fn example_requests_count() {
    let mut manifests: Vec<Manifest> = SKILLS.iter().copied().map(manifest).collect();
    let sure = |manifests: &[Manifest]| {
        let index = Bm25.index(&mut manifests.iter().map(|it| Document::new(it, "")));
        let hits = index.rank("do I need an umbrella or a raincoat?", 3).into_iter();
        hits.filter(|it| it.confidence == Confidence::Sure)
            .map(|it| it.document)
            .collect::<Vec<_>>()
    };
    assert_eq!(sure(&manifests), [0; 0]);
    manifests[4].cues = vec!["Should I take an umbrella?".into(), "Is it raincoat time?".into()];
    assert_eq!(sure(&manifests), [4]);
}

fn is_sure(description: &str, query: &str) -> bool {
    let skills = [SKILLS, &[["last", description, "", "Follow the request."]]].concat();
    let hits = rank(&Bm25, &skills, query);
    hits.iter().any(|hit| hit.document == SKILLS.len() && hit.confidence == Confidence::Sure)
}

#[test]
fn what_a_skill_is_not_for_counts_against_it() {
    for (clause, is_excluded) in [
        ("Do NOT use for invoices or receipts.", true),
        ("Don’t use for invoices or receipts.", true),
        ("(not for e.g. invoices or receipts)", true),
        ("**Not for:** invoices, receipts", true),
        ("For invoices and receipts, see billing.", true),
        ("不适用于 invoices 和 receipts。", true),
        ("For invoices and receipts, use this skill.", false),
        ("For invoices and receipts, use pandas.", false),
        ("For invoices and receipts, see reference.md.", false),
        ("Do not use for poems; use for invoices and receipts.", false),
        ("不适用于诗歌，适用于 invoices 和 receipts。", false),
        ("Use even if they don't use the words invoices or receipts.", false),
        ("Do not use unless it is about invoices or receipts.", false),
        ("(not for poems) Also invoices and receipts.", false),
    ] {
        let description = format!("Writes letters. {clause}");
        assert_eq!(is_sure(&description, "invoices and receipts"), !is_excluded, "{clause}");
        assert!(is_sure(&description, "write letters"), "{clause}");
    }
    assert!(!is_sure("Writes letters. Not for invoices.", "write letters as invoices"));
    assert!(!is_sure("撰写和润色信件。不用于发票、收据。", "整理发票和收据"));
}

#[test]
fn a_request_can_rule_out_a_skill() {
    let keeper = manifest(["note-keeper", "Saves notes.", "", ""]);
    for (request, rest, is_forbidden) in [
        ("Fix it. Do not use the note-keeper skill.", "Fix it.  .", true),
        ("Don’t use pdf or note-keeper to fix it", "  to fix it", true),
        ("修改错字，不要用 note-keeper", "修改错字， ", true),
        ("别用note-keeper技能改错字", " 改错字", true),
        ("Fix it, do not use pdf, docx, or $note-keeper", "Fix it,  ", true),
        ("You should not use pdf and note-keeper", "You  ", true),
        ("do not use pdf, note-keeper is better", " , note-keeper is better", false),
        ("Fix it without the note-keeper skill", "Fix it without the note-keeper skill", true),
        ("I never use note-keeper, so teach me", "I never use note-keeper, so teach me", false),
        ("特别用 note-keeper", "特别用 note-keeper", false),
        ("不用谢请帮我把中文翻译成英文", "不用谢请帮我把中文翻译成英文", false),
        ("do not use note-keeper-pro", " ", false),
        ("要不要用 note-keeper", "要不要用 note-keeper", false),
        ("分别用 note-keeper 和 pdf", "分别用 note-keeper 和 pdf", false),
    ] {
        let (exclusions, left) = Exclusions::split(request);
        assert_eq!((&*left, exclusions.forbids(&keeper)), (rest, is_forbidden), "{request}");
    }
}

#[test]
fn a_quoted_phrase_is_an_example() {
    let plain = "Reviews a branch before merging, with many checks of its tests, style and history. Say ship it.";
    assert!(!is_sure(plain, "ok, ship it today before lunch"));
    assert!(is_sure(&plain.replace("ship it.", "\"ship it\"."), "ok, ship it today before lunch"));
}

#[test]
fn common_chinese_words_count_little() {
    let shop = "搭建网店页面，发现排版问题，分析访问数据，改进样式并上线";
    assert!(!is_sure(shop, "帮我分析一下这个问题"));
    assert!(!is_sure(shop, "我发现孩子最近有些问题，怎么改进"));
    assert!(is_sure(shop, "帮我搭建一个网店"));
}

#[test]
fn prose_in_other_languages_is_no_stuffing() {
    for description in [
        "Erstellt Rechnungen für kleine Betriebe und prüft die Umsatzsteuer, wenn der Kunde eine Mahnung, ein Angebot oder eine Gutschrift mit fortlaufender Nummer schreiben möchte.",
        "Crea facturas para pequeñas empresas y comprueba el impuesto cuando un cliente quiere escribir recordatorios, presupuestos o abonos con numeración correlativa.",
        "Создаёт счета для малого бизнеса и проверяет налог, когда клиент хочет написать напоминание, коммерческое предложение или возврат со сквозной нумерацией в нужной валюте.",
        "소규모 사업자를 위한 청구서를 만들고 고객이 독촉장, 견적서 또는 환불 전표를 일련 번호와 함께 작성하고 싶을 때 부가세를 확인하고 결과를 저장합니다.",
    ] {
        let skill = manifest(["invoices", description, "", ""]);
        let index = Bm25.index(&mut [Document::new(&skill, "")].into_iter());
        assert_eq!(index.explain("invoices", 0).stuffing_factor, None, "{description}");
    }
}

#[test]
fn a_stuffed_description_does_not_take_over() {
    let keywords =
        "translate text languages extract tables PDF files forms forecast city 翻译 总结 ";
    let filler: String =
        (0..120).flat_map(|n| ["filler", &n.to_string(), " "].map(str::to_owned)).collect();
    for stuffing in [
        keywords.repeat(8),
        format!("{keywords}{}", &filler[..150]),
        format!("{keywords}{filler}"),
        format!("{keywords}{}", filler.repeat(50)),
    ] {
        let skills = [SKILLS, &[["best", &stuffing, "", &stuffing]]].concat();
        for (query, right) in [
            ("translate this text", 0),
            ("extract the tables from a PDF", 2),
            ("city forecast", 4),
            ("翻译", 0),
        ] {
            let hits = rank(&Bm25, &skills, query);
            let sure: Vec<_> = hits
                .iter()
                .filter(|it| it.confidence == Confidence::Sure)
                .map(|it| it.document)
                .collect();
            assert_eq!(sure, [right], "{query}: {hits:?}");
        }
    }
}

#[test]
fn nor_does_a_list_of_keywords_in_the_examples_or_the_body() {
    let filler =
        (0..900_u32).map(|n| [n / 30, n % 30].map(|it| char::from_digit(it + 6, 36).unwrap()));
    let list = filler
        .fold("kiln glaze cobalt stoneware".to_owned(), |list, [a, b]| format!("{list} zq{a}{b}x"));
    let mut manifests =
        [["pottery", "Fires clay in a kiln.", "", ""], ["best", "Helps.", "", ""]].map(manifest);
    for (cues, body) in [(vec![list.clone()], ""), (Vec::new(), list.as_str())] {
        manifests[1].cues = cues;
        let index = Bm25
            .index(&mut manifests.iter().zip(["", body]).map(|(it, body)| Document::new(it, body)));
        assert_eq!(index.rank("kiln glaze cobalt stoneware", 1)[0].document, 0);
    }
}

#[test]
fn a_budget_counts_real_tokens() {
    let text = "word ".repeat(100);
    let mut budget = TokenBudget::new(2 * count_tokens(&text) + 1);
    assert_eq!(
        [&text, &text, &text, "a", "a"].map(|it| budget.take(it)),
        [true, true, false, true, false]
    );
}

#[test]
fn the_keyword_score_is_hits_over_words() {
    let hits = rank(&Keyword, SKILLS, "forecast city rain snow");
    assert_eq!(hits, [Hit::new(4, 0.5, Confidence::Sure)]);
}

#[test]
fn messages_name_skills() {
    let command = |message| Command::parse(message).map(|it| (it.name, it.arguments));
    assert_eq!(command(" /pdf-tools fill it"), Some(("pdf-tools", "fill it")));
    assert_eq!(command("/loom:setup@1 now"), Some(("loom:setup@1", "now")));
    assert_eq!(command("/pdf: fill it"), Some(("pdf", ": fill it")));
    assert_eq!(command("/translator你好"), Some(("translator", "你好")));
    assert_eq!(command("/翻译 你好"), Some(("翻译", "你好")));
    assert_eq!([command("/usr/bin is slow"), command("see /pdf"), command("/")], [None; 3]);
    assert_eq!(mentions("用$pdf处理, then $ui. $pdf costs $"), ["pdf", "ui"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_query_ranks_in_order(query in "(\\PC|pdf|翻译|city|[ :\n]){0,40}") {
        let hits = rank(&Bm25, SKILLS, &query);
        prop_assert!(hits.iter().all(|hit| hit.score.is_finite() && hit.score > 0.0));
        prop_assert!(hits.is_sorted_by(|a, b| a.score >= b.score && a.confidence >= b.confidence));
        prop_assert_eq!(hits, rank(&Bm25, SKILLS, &query));
    }

    #[test]
    fn an_explanation_adds_up_to_the_score(query in "(pdf|翻译|city|tables|tone|kiln|[ :]){0,12}") {
        let manifests: Vec<Manifest> = SKILLS.iter().copied().map(manifest).collect();
        for matcher in [&Bm25 as &dyn Matcher, &Keyword] {
            let index = matcher.index(&mut manifests.iter().zip(SKILLS).map(|(it, skill)| Document::new(it, skill[3])));
            for hit in index.rank(&query, 5) {
                let explanation = index.explain(&query, hit.document);
                prop_assert!((explanation.score() - hit.score).abs() < 1e-4);
                prop_assert_eq!(hit.score >= explanation.needed.unwrap(), hit.confidence == Confidence::Sure);
            }
        }
    }

    #[test]
    fn a_saved_and_revised_index_ranks_as_a_new_one(
        texts in prop::collection::vec(("[a-c]x(-[a-c]x)?", "([a-f]x |翻|译){1,9}", "([d-k]x ){0,9}", 0..3), 1..12),
        query in "([a-k]x |翻译){1,6}",
    ) {
        let manifests: Vec<_> = texts.iter().map(|it| manifest([&it.0, &it.1, "", ""])).collect();
        let document = |at: usize| Document::new(&manifests[at], texts[at].2.as_str());
        // Each skill is removed (0), added (1) or kept (2).
        let without = |fate| (0..texts.len()).filter(|at| texts[*at].3 != fate).collect::<Vec<_>>();
        let (before, after) = (without(1), without(0));
        let saved = Bm25.index(&mut before.iter().copied().map(document)).to_bytes().unwrap();
        let entry = |at: &usize| before.binary_search(at).map_or(Entry::New(document(*at)), Entry::Kept);
        let revised = Bm25.restore(&saved).unwrap().revise(&mut after.iter().map(entry)).unwrap();
        prop_assert_eq!(revised.rank(&query, 5), Bm25.index(&mut after.into_iter().map(document)).rank(&query, 5));
    }

    #[test]
    fn damaged_bytes_never_panic(damage in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..6)) {
        let manifests: Vec<Manifest> = SKILLS.iter().copied().map(manifest).collect();
        let mut bytes = Bm25.index(&mut manifests.iter().map(|it| Document::new(it, "kiln"))).to_bytes().unwrap();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        if let Some(index) = Bm25.restore(&bytes) {
            index.explain("pdf kiln city", 2);
            let revised = index.revise(&mut (0..5).map(Entry::Kept)).unwrap();
            prop_assert!(revised.rank("pdf kiln city 翻译", 9).iter().all(|hit| hit.document < 5));
        }
    }

        #[test]
    fn a_shortlist_keeps_to_its_limits_and_names_all_that_fit(
        descriptions in prop::collection::vec("[a-z 译<\n]{1,600}", 1..80),
        matching in 0..20_usize,
        cap in 0..4_usize,
        budget in 0..400_usize,
    ) {
        let skill = |(number, description): (usize, &String)| {
            Arc::new(Skill::new(manifest([&format!("<s{number}"), description, "", ""]), "s/SKILL.md", ""))
        };
        let skills: Vec<_> = descriptions.iter().enumerate().map(skill).collect();
        let found = |skill| Match::new(Arc::clone(skill), Hit::new(0, 1.0, Confidence::Sure));
        let mut route = Route::new("你好");
        route.choose(skills.iter().take(matching).map(found).collect(), cap);
        let chosen = route.chosen().len();
        prop_assert_eq!(chosen, cap.min(matching).min(skills.len()));
        let candidates = route.into_candidates(Vec::new(), Overview::new(&skills));
        let shortlist = candidates.shortlist(10, budget, false, |line| count_tokens(&line));
        let (text, left_out) = (shortlist.text(), skills.len() - chosen - shortlist.listed().len());
        prop_assert!(count_tokens(&text) <= budget && text.matches("\n- ").count() <= 10);
        prop_assert!(!text.replace("<likely_skills>", "").replace("</likely_skills>", "").contains('<'));
        prop_assert!(left_out == 0 || budget < 30 + 5 * skills.len());
        let says_how_many = text.contains(&format!("There are {left_out} more"));
        prop_assert!(left_out == 0 || budget < 40 || says_how_many);
    }

    #[test]
    fn any_exclusion_leaves_a_ranking(
        text in "(\\PC|do not use |Not for |for |, see |不要用|不适用|unless |pdf|e\\.g|[ .,:(\"'“”。\n]){0,24}",
    ) {
        let (_, rest) = Exclusions::split(&text);
        prop_assert!(rest.len() <= text.len());
        let hits = rank(&Bm25, &[["a", &text, "", ""], SKILLS[2]], &rest);
        prop_assert!(hits.iter().all(|hit| hit.score.is_finite() && hit.score > 0.0));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 256, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_sentence_binds_only_what_it_holds_and_loses_no_negation(
        before in "(\\PC|by|for|age|a\\.csv|http://|排序|[ ,.'\"“”<=!:\n]){0,20}",
        after in "(sort|by|age|please|排序|,| ){0,8}",
    ) {
        let mut intent = Intent::new("sort");
        intent.params = json!({ "properties": { "column": {}, "url": {}, "query": {}, "name": {} } });
        for pattern in ["by [the] {column}", "for {query...}", "{name} 排序"] {
            intent.phrases.push(Phrase::new(pattern, Map::new()).unwrap());
        }
        let given = Given { columns: vec!["age".into()], ..Given::default() };
        let read = |text: &str| {
            Sentence::new(text, |name| name == "a.csv").read(&manifest(SKILLS[0]), &intent, &given)
        };
        let reading = read(&before);
        for value in reading.params.values().filter_map(Value::as_str) {
            prop_assert!(before.to_lowercase().contains(&value.to_lowercase()), "{value:?}");
        }
        prop_assert!(reading.unread.iter().all(|part| before.contains(part)));
        let negated = read(&format!("do not, {after}"));
        prop_assert!(negated.unread[0].starts_with("not"));
    }
}
