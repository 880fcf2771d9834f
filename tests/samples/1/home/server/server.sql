PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE audit (
    -- Counted for each workspace, so that none learns how busy another is.
    id INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    time TEXT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    PRIMARY KEY (workspace, id)
);
INSERT INTO "audit" VALUES(1,'default','2026-12-26T12:02:50.343Z','operator','create_token','3f158587 node');
INSERT INTO "audit" VALUES(2,'default','2026-12-26T12:02:53.449Z','admin','publish','pots@1.0.0 sha256:cdeac48d0da72db68f949a46673d25ff5bb37eed06e4952f9b439b8b064282ff');
INSERT INTO "audit" VALUES(3,'default','2026-12-26T12:02:53.640Z','admin','publish','pots@1.1.0 sha256:75682d82b810ff33b75cbfd4e87d6e8e071260fc416c0c733fe5d1f9af164139');
INSERT INTO "audit" VALUES(4,'default','2026-12-26T12:02:53.762Z','admin','yank','pots@1.1.0');
INSERT INTO "audit" VALUES(5,'default','2026-12-26T12:02:53.877Z','admin','set_policy','eu {"deny_skills":["risky"],"version":1}');
INSERT INTO "audit" VALUES(6,'default','2026-12-26T12:02:53.908Z','admin','start_run','821ed786f3ef4efe');
CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    created TEXT NOT NULL,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    status TEXT NOT NULL,
    starts INTEGER NOT NULL DEFAULT 1,
    -- What to do again after a restart. Null if nobody would be there for the answer.
    work TEXT NOT NULL,
    ending TEXT NOT NULL DEFAULT '{}'
);
INSERT INTO "tasks" VALUES('821ed786f3ef4efe','default','2026-12-26T12:02:53.908Z','run','show_guide','"succeeded"',1,'{"message":"","skills":[],"intent":"show_guide","params":{},"model":null,"output_schema":null,"plan":null,"files":[],"background":false}','{"result":{"text":"# Hive in brief\n\nHive picks the skills that a request needs and runs their scripts confined.\n\n    hive list                          the skills\n    hive run \"MESSAGE\" --file NOTES    answer a request\n    hive run \"/translator MESSAGE\"     ask for a skill by name\n    hive search \"QUERY\"                see which skills would match\n    hive prompt \"MESSAGE\"              see what a model would be sent\n    hive new NAME                      start a skill in ./skills\n    hive validate PATH                 check a skill\n    hive exec SKILL SCRIPT -- ARGS     run one script\n    hive doctor                        check this machine\n\nWith no model, Hive runs a skill''s intents directly. To name a model, pass\n`--model openai:gpt-4o` or set HIVE_MODEL; the key comes from OPENAI_API_KEY or\nthe provider''s own variable. For a local server, add `--base-url URL`.\n\nA script reads only its skill and the work folder, and has no network. Grant\nmore with `--allow-read PATH`, `--allow-write PATH`, `--allow-env NAME` and\n`--allow-net`, and a package with `--package NAME`. `--level sandbox` hides all\nelse, and takes `--allow-host HOST`. Lasting settings go in ~/.hive-mind/hive.yaml.\n","mode":"direct","ending":"answered","activated":["help"],"tool_calls":[{"name":"show_guide","arguments":{},"result":"# Hive in brief\n\nHive picks the skills that a request needs and runs their scripts confined.\n\n    hive list                          the skills\n    hive run \"MESSAGE\" --file NOTES    answer a request\n    hive run \"/translator MESSAGE\"     ask for a skill by name\n    hive search \"QUERY\"                see which skills would match\n    hive prompt \"MESSAGE\"              see what a model would be sent\n    hive new NAME                      start a skill in ./skills\n    hive validate PATH                 check a skill\n    hive exec SKILL SCRIPT -- ARGS     run one script\n    hive doctor                        check this machine\n\nWith no model, Hive runs a skill''s intents directly. To name a model, pass\n`--model openai:gpt-4o` or set HIVE_MODEL; the key comes from OPENAI_API_KEY or\nthe provider''s own variable. For a local server, add `--base-url URL`.\n\nA script reads only its skill and the work folder, and has no network. Grant\nmore with `--allow-read PATH`, `--allow-write PATH`, `--allow-env NAME` and\n`--allow-net`, and a package with `--package NAME`. `--level sandbox` hides all\nelse, and takes `--allow-host HOST`. Lasting settings go in ~/.hive-mind/hive.yaml.\n","failed":false}],"files":[],"usage":{"prompt_tokens":0,"cached_tokens":0,"completion_tokens":0,"total_tokens":0},"value":"# Hive in brief\n\nHive picks the skills that a request needs and runs their scripts confined.\n\n    hive list                          the skills\n    hive run \"MESSAGE\" --file NOTES    answer a request\n    hive run \"/translator MESSAGE\"     ask for a skill by name\n    hive search \"QUERY\"                see which skills would match\n    hive prompt \"MESSAGE\"              see what a model would be sent\n    hive new NAME                      start a skill in ./skills\n    hive validate PATH                 check a skill\n    hive exec SKILL SCRIPT -- ARGS     run one script\n    hive doctor                        check this machine\n\nWith no model, Hive runs a skill''s intents directly. To name a model, pass\n`--model openai:gpt-4o` or set HIVE_MODEL; the key comes from OPENAI_API_KEY or\nthe provider''s own variable. For a local server, add `--base-url URL`.\n\nA script reads only its skill and the work folder, and has no network. Grant\nmore with `--allow-read PATH`, `--allow-write PATH`, `--allow-env NAME` and\n`--allow-net`, and a package with `--package NAME`. `--level sandbox` hides all\nelse, and takes `--allow-host HOST`. Lasting settings go in ~/.hive-mind/hive.yaml.\n"},"error":null}');
CREATE TABLE usage (
    workspace TEXT NOT NULL,
    day TEXT NOT NULL,
    tasks INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    milliseconds INTEGER NOT NULL,
    PRIMARY KEY (workspace, day)
);
INSERT INTO "usage" VALUES('default','2026-12-26',1,0,0,291);
CREATE INDEX tasks_by_time ON tasks (workspace, created);
COMMIT;
