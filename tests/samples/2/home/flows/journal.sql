PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE events (
    run INTEGER NOT NULL REFERENCES runs,
    sequence INTEGER NOT NULL,
    time TEXT NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (run, sequence)
);
INSERT INTO "events" VALUES(1,1,'2027-01-02T14:09:04.963Z','{"kind":"began","resumed":false}');
INSERT INTO "events" VALUES(1,2,'2027-01-02T14:09:04.963Z','{"kind":"started","node":"count","attempt":1,"skill":"text-analyzer"}');
INSERT INTO "events" VALUES(1,3,'2027-01-02T14:09:05.069Z','{"kind":"ended","node":"count","attempt":1,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,4,'2027-01-02T14:09:05.069Z','{"kind":"judged","node":"count","attempt":1,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,5,'2027-01-02T14:09:05.069Z','{"kind":"judged","node":"count","attempt":1,"slot":1,"check":"runs","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,6,'2027-01-02T14:09:05.069Z','{"kind":"judged","node":"count","attempt":1,"slot":2,"check":"returns","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,7,'2027-01-02T14:09:05.069Z','{"kind":"started","node":"read","attempt":1,"skill":"json-tools"}');
INSERT INTO "events" VALUES(1,8,'2027-01-02T14:09:05.070Z','{"kind":"ended","node":"read","attempt":1,"launched":false,"adapted":[]}');
INSERT INTO "events" VALUES(1,9,'2027-01-02T14:09:05.070Z','{"kind":"judged","node":"read","attempt":1,"slot":0,"check":"params","gate":true,"evidence":"`file`: the file \"late.json\" is neither an input nor written by a step above"}');
INSERT INTO "events" VALUES(1,10,'2027-01-02T14:09:05.070Z','{"kind":"judged","node":"count","attempt":1,"slot":3,"check":"post words: in_range 1 to inf","gate":false,"evidence":null}');
INSERT INTO "events" VALUES(1,11,'2027-01-02T14:09:05.070Z','{"kind":"accepted","node":"count","attempt":1,"product":{"value":"9be7b80df00ae566197ea91a3ea4d54b0ef5ac0a33bec083d38631fe37854cd1","raw":"9be7b80df00ae566197ea91a3ea4d54b0ef5ac0a33bec083d38631fe37854cd1","layer":null}}');
INSERT INTO "events" VALUES(1,12,'2027-01-02T14:09:05.070Z','{"kind":"repairing","node":"read","check":"params","action":"re_observe","change":"run the steps above again, and compare"}');
INSERT INTO "events" VALUES(1,13,'2027-01-02T14:09:05.070Z','{"kind":"started","node":"count","attempt":2,"skill":"text-analyzer"}');
INSERT INTO "events" VALUES(1,14,'2027-01-02T14:09:05.160Z','{"kind":"ended","node":"count","attempt":2,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,15,'2027-01-02T14:09:05.160Z','{"kind":"judged","node":"count","attempt":2,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,16,'2027-01-02T14:09:05.160Z','{"kind":"judged","node":"count","attempt":2,"slot":1,"check":"runs","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,17,'2027-01-02T14:09:05.160Z','{"kind":"judged","node":"count","attempt":2,"slot":2,"check":"returns","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,18,'2027-01-02T14:09:05.160Z','{"kind":"judged","node":"count","attempt":2,"slot":3,"check":"post words: in_range 1 to inf","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,19,'2027-01-02T14:09:05.160Z','{"kind":"repaired","node":"read","nodes":[],"action":"re_observe","change":"run the steps above again, and compare","outcome":{"result":"unhelpful"}}');
INSERT INTO "events" VALUES(1,20,'2027-01-02T14:09:05.160Z','{"kind":"blamed","node":"read","detected_at":"read","check":"params","evidence":"`file`: the file \"late.json\" is neither an input nor written by a step above"}');
INSERT INTO "events" VALUES(1,21,'2027-01-02T14:09:05.160Z','{"kind":"escalated","node":"read","check":"params","evidence":"`file`: the file \"late.json\" is neither an input nor written by a step above","reason":"no remedy is left","needs_approval":false}');
INSERT INTO "events" VALUES(1,22,'2027-01-02T14:09:05.160Z','{"kind":"finished","status":"escalated"}');
CREATE TABLE inputs (
    run INTEGER NOT NULL REFERENCES runs,
    batch INTEGER NOT NULL,
    position INTEGER NOT NULL,
    input TEXT NOT NULL,
    PRIMARY KEY (run, batch, position)
);
INSERT INTO "inputs" VALUES(1,1,0,'{"input":"begin","casting":{"bindings":[{"own":{"skill":"text-analyzer","digest":"8f661be00508367543043584dc149cfb052476075972651333153c0ccbf5a1d4","version":"1.0.0","model":null,"repeatable":true,"params":{"type":"object","properties":{"file":{"type":"string","format":"file"},"encoding":{"type":"string"}},"required":["file"],"additionalProperties":false},"returns":{"type":"object","required":["words","characters","reading_time_minutes"],"properties":{"words":{"type":"integer"},"characters":{"type":"integer"},"reading_time_minutes":{"type":"number"}}},"role":"own"},"others":[]},{"own":{"skill":"json-tools","digest":"b2b5fa49b57df64e22946b9cea68504b433b136e58ea2eb91bc372d6a8513506","version":"1.0.0","model":null,"repeatable":true,"params":{"type":"object","properties":{"file":{"type":"string","format":"file"},"path":{"type":"string"},"encoding":{"type":"string"}},"required":["file","path"],"additionalProperties":false},"returns":null,"role":"own"},"others":[]}],"steps":[0,1],"adapters":[],"rules":2},"streaks":{},"approved":[]}');
INSERT INTO "inputs" VALUES(1,2,0,'{"input":"attempted","step":0,"attempt":{"verdicts":["passed","passed","passed","passed"],"product":{"value":"9be7b80df00ae566197ea91a3ea4d54b0ef5ac0a33bec083d38631fe37854cd1","raw":"9be7b80df00ae566197ea91a3ea4d54b0ef5ac0a33bec083d38631fe37854cd1","layer":null},"launched":true,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,3,0,'{"input":"attempted","step":1,"attempt":{"verdicts":[{"falsified":{"symptom":{"check":"existence"},"evidence":"`file`: the file \"late.json\" is neither an input nor written by a step above","adaptable":false,"sources":[],"is_malformed":true}},"unjudged","unjudged"],"product":null,"launched":false,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,4,0,'{"input":"attempted","step":0,"attempt":{"verdicts":["passed","passed","passed","passed"],"product":{"value":"9be7b80df00ae566197ea91a3ea4d54b0ef5ac0a33bec083d38631fe37854cd1","raw":"9be7b80df00ae566197ea91a3ea4d54b0ef5ac0a33bec083d38631fe37854cd1","layer":null},"launched":true,"adapted":[],"advice":null}}');
CREATE TABLE ladder (
    workspace TEXT NOT NULL,
    key TEXT NOT NULL,
    streak INTEGER NOT NULL,
    PRIMARY KEY (workspace, key)
) WITHOUT ROWID;
INSERT INTO "ladder" VALUES('','6e0483ad4f5ab10b024f4c46306e81b81d46079bda13be828417cbca8840fbd4',2);
CREATE TABLE objects (
    run INTEGER NOT NULL REFERENCES runs,
    digest TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (run, digest)
);
INSERT INTO "objects" VALUES(1,'5b84704bb688286412cbafe51be145729b044bcca1377d0a7ae3f4f53d72937f','{"in.txt":{"file":{"digest":"ef5b05a961b4c934b17999593e4b7253614d6c99d26d6e50b843e546d79e57e5","mode":420}}}');
INSERT INTO "objects" VALUES(1,'9be7b80df00ae566197ea91a3ea4d54b0ef5ac0a33bec083d38631fe37854cd1','{"inline":"{\"words\":3,\"reading_time_minutes\":0.0,\"characters\":14,\"sentences\":1,\"paragraphs\":1,\"lines\":1,\"frequent_words\":{\"one\":1,\"two\":1,\"three\":1},\"frequent_phrases\":{}}"}');
CREATE TABLE plans (
    run INTEGER PRIMARY KEY REFERENCES runs,
    plan TEXT NOT NULL
);
INSERT INTO "plans" VALUES(1,'{"version":1,"name":"Sample","nodes":[{"id":"count","intent":"analyze_text","params":{"file":"in.txt"},"checks":[{"subject":"words","check":"in_range","low":1}]},{"id":"read","intent":"query_json","params":{"file":"late.json","path":"a"}}],"edges":[{"from":"count","to":"read"}]}');
CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    name TEXT,
    status TEXT NOT NULL,
    started TEXT NOT NULL,
    error TEXT,
    folder TEXT NOT NULL,
    -- The object that lists the work folder's own files.
    base TEXT,
    -- While the run is on a cluster, how many inputs it had when it went there.
    submitted_at INTEGER,
    -- Whether workers may have had effects that the inputs do not show.
    is_in_doubt INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "runs" VALUES(1,'c7d9f60dca8d','','Sample','"escalated"','2027-01-02T14:09:04.960Z',NULL,'{work}','5b84704bb688286412cbafe51be145729b044bcca1377d0a7ae3f4f53d72937f',NULL,0);
CREATE INDEX submitted ON runs (workspace) WHERE submitted_at IS NOT NULL;
COMMIT;
