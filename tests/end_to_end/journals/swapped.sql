-- A run of version 1, in which a swap stood with no vote.
BEGIN TRANSACTION;
CREATE TABLE events (
    run INTEGER NOT NULL REFERENCES runs,
    sequence INTEGER NOT NULL,
    time TEXT NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (run, sequence)
);
INSERT INTO "events" VALUES(1,1,'2026-12-29T21:05:39.379Z','{"kind":"began","resumed":false}');
INSERT INTO "events" VALUES(1,2,'2026-12-29T21:05:39.379Z','{"kind":"started","node":"a","attempt":1,"skill":"ledger"}');
INSERT INTO "events" VALUES(1,3,'2026-12-29T21:05:40.032Z','{"kind":"ended","node":"a","attempt":1,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,4,'2026-12-29T21:05:40.032Z','{"kind":"judged","node":"a","attempt":1,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,5,'2026-12-29T21:05:40.032Z','{"kind":"judged","node":"a","attempt":1,"slot":1,"check":"runs","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,6,'2026-12-29T21:05:40.032Z','{"kind":"accepted","node":"a","attempt":1,"product":{"value":"cd81b1f3be63d7940d8714442ce0b03be4a115843fc66cb9deeeea17da807e0c","raw":"cd81b1f3be63d7940d8714442ce0b03be4a115843fc66cb9deeeea17da807e0c","layer":null}}');
INSERT INTO "events" VALUES(1,7,'2026-12-29T21:05:40.032Z','{"kind":"started","node":"b","attempt":1,"skill":"copy"}');
INSERT INTO "events" VALUES(1,8,'2026-12-29T21:05:40.087Z','{"kind":"ended","node":"b","attempt":1,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,9,'2026-12-29T21:05:40.087Z','{"kind":"judged","node":"b","attempt":1,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,10,'2026-12-29T21:05:40.087Z','{"kind":"judged","node":"b","attempt":1,"slot":1,"check":"runs","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,11,'2026-12-29T21:05:40.087Z','{"kind":"started","node":"g","attempt":1,"skill":"gate"}');
INSERT INTO "events" VALUES(1,12,'2026-12-29T21:05:40.179Z','{"kind":"ended","node":"g","attempt":1,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,13,'2026-12-29T21:05:40.179Z','{"kind":"judged","node":"g","attempt":1,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,14,'2026-12-29T21:05:40.179Z','{"kind":"judged","node":"g","attempt":1,"slot":1,"check":"runs","gate":true,"evidence":"The script exited with code 1.\nstderr:\ncat: flag: No such file or directory"}');
INSERT INTO "events" VALUES(1,15,'2026-12-29T21:05:40.179Z','{"kind":"judged","node":"b","attempt":1,"slot":3,"check":"post in_range 0 to inf","gate":false,"evidence":"the value is out of range: -250"}');
INSERT INTO "events" VALUES(1,16,'2026-12-29T21:05:40.179Z','{"kind":"repairing","node":"b","check":"post in_range 0 to inf","action":"re_observe","change":"run it again"}');
INSERT INTO "events" VALUES(1,17,'2026-12-29T21:05:40.179Z','{"kind":"started","node":"b","attempt":2,"skill":"copy"}');
INSERT INTO "events" VALUES(1,18,'2026-12-29T21:05:40.409Z','{"kind":"ended","node":"b","attempt":2,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,19,'2026-12-29T21:05:40.409Z','{"kind":"judged","node":"b","attempt":2,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,20,'2026-12-29T21:05:40.409Z','{"kind":"judged","node":"b","attempt":2,"slot":1,"check":"runs","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,21,'2026-12-29T21:05:40.409Z','{"kind":"judged","node":"b","attempt":2,"slot":3,"check":"post in_range 0 to inf","gate":true,"evidence":"the value is out of range: -250"}');
INSERT INTO "events" VALUES(1,22,'2026-12-29T21:05:40.409Z','{"kind":"repaired","node":"b","nodes":["b"],"action":"re_observe","change":"run it again","outcome":{"result":"unhelpful"}}');
INSERT INTO "events" VALUES(1,23,'2026-12-29T21:05:40.409Z','{"kind":"repairing","node":"b","check":"post in_range 0 to inf","action":"re_observe","change":"run the steps above again, and compare"}');
INSERT INTO "events" VALUES(1,24,'2026-12-29T21:05:40.409Z','{"kind":"started","node":"a","attempt":2,"skill":"ledger"}');
INSERT INTO "events" VALUES(1,25,'2026-12-29T21:05:40.549Z','{"kind":"ended","node":"a","attempt":2,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,26,'2026-12-29T21:05:40.549Z','{"kind":"judged","node":"a","attempt":2,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,27,'2026-12-29T21:05:40.549Z','{"kind":"judged","node":"a","attempt":2,"slot":1,"check":"runs","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,28,'2026-12-29T21:05:40.549Z','{"kind":"repaired","node":"b","nodes":[],"action":"re_observe","change":"run the steps above again, and compare","outcome":{"result":"unhelpful"}}');
INSERT INTO "events" VALUES(1,29,'2026-12-29T21:05:40.549Z','{"kind":"repairing","node":"b","check":"post in_range 0 to inf","action":"swap_skill","change":"give the steps above other skills, and compare"}');
INSERT INTO "events" VALUES(1,30,'2026-12-29T21:05:40.549Z','{"kind":"started","node":"a","attempt":3,"skill":"other"}');
INSERT INTO "events" VALUES(1,31,'2026-12-29T21:05:40.674Z','{"kind":"ended","node":"a","attempt":3,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,32,'2026-12-29T21:05:40.674Z','{"kind":"judged","node":"a","attempt":3,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,33,'2026-12-29T21:05:40.674Z','{"kind":"judged","node":"a","attempt":3,"slot":1,"check":"runs","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,34,'2026-12-29T21:05:40.674Z','{"kind":"started","node":"b","attempt":3,"skill":"copy"}');
INSERT INTO "events" VALUES(1,35,'2026-12-29T21:05:40.785Z','{"kind":"ended","node":"b","attempt":3,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,36,'2026-12-29T21:05:40.785Z','{"kind":"judged","node":"b","attempt":3,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,37,'2026-12-29T21:05:40.785Z','{"kind":"judged","node":"b","attempt":3,"slot":1,"check":"runs","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,38,'2026-12-29T21:05:40.785Z','{"kind":"judged","node":"b","attempt":3,"slot":3,"check":"post in_range 0 to inf","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,39,'2026-12-29T21:05:40.785Z','{"kind":"started","node":"g","attempt":2,"skill":"gate"}');
INSERT INTO "events" VALUES(1,40,'2026-12-29T21:05:40.887Z','{"kind":"ended","node":"g","attempt":2,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,41,'2026-12-29T21:05:40.887Z','{"kind":"judged","node":"g","attempt":2,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,42,'2026-12-29T21:05:40.887Z','{"kind":"judged","node":"g","attempt":2,"slot":1,"check":"runs","gate":true,"evidence":"The script exited with code 1.\nstderr:\ncat: flag: No such file or directory"}');
INSERT INTO "events" VALUES(1,43,'2026-12-29T21:05:40.887Z','{"kind":"repaired","node":"b","nodes":["a"],"action":"swap_skill","change":"give the steps above other skills, and compare","outcome":{"result":"stands"}}');
INSERT INTO "events" VALUES(1,44,'2026-12-29T21:05:40.887Z','{"kind":"blamed","node":"a","detected_at":"b","check":"post in_range 0 to inf","evidence":"the value is out of range: -250"}');
INSERT INTO "events" VALUES(1,45,'2026-12-29T21:05:40.887Z','{"kind":"accepted","node":"a","attempt":3,"product":{"value":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","raw":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","layer":null}}');
INSERT INTO "events" VALUES(1,46,'2026-12-29T21:05:40.887Z','{"kind":"accepted","node":"b","attempt":3,"product":{"value":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","raw":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","layer":null}}');
INSERT INTO "events" VALUES(1,47,'2026-12-29T21:05:40.887Z','{"kind":"repairing","node":"g","check":"runs","action":"re_observe","change":"run it again"}');
INSERT INTO "events" VALUES(1,48,'2026-12-29T21:05:40.887Z','{"kind":"started","node":"g","attempt":3,"skill":"gate"}');
INSERT INTO "events" VALUES(1,49,'2026-12-29T21:05:41.002Z','{"kind":"ended","node":"g","attempt":3,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,50,'2026-12-29T21:05:41.002Z','{"kind":"judged","node":"g","attempt":3,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,51,'2026-12-29T21:05:41.002Z','{"kind":"judged","node":"g","attempt":3,"slot":1,"check":"runs","gate":true,"evidence":"The script exited with code 1.\nstderr:\ncat: flag: No such file or directory"}');
INSERT INTO "events" VALUES(1,52,'2026-12-29T21:05:41.002Z','{"kind":"repaired","node":"g","nodes":["g"],"action":"re_observe","change":"run it again","outcome":{"result":"unhelpful"}}');
INSERT INTO "events" VALUES(1,53,'2026-12-29T21:05:41.002Z','{"kind":"repairing","node":"g","check":"runs","action":"re_observe","change":"run the steps above again, and compare"}');
INSERT INTO "events" VALUES(1,54,'2026-12-29T21:05:41.002Z','{"kind":"started","node":"a","attempt":4,"skill":"other"}');
INSERT INTO "events" VALUES(1,55,'2026-12-29T21:05:41.082Z','{"kind":"ended","node":"a","attempt":4,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,56,'2026-12-29T21:05:41.082Z','{"kind":"judged","node":"a","attempt":4,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,57,'2026-12-29T21:05:41.082Z','{"kind":"judged","node":"a","attempt":4,"slot":1,"check":"runs","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,58,'2026-12-29T21:05:41.082Z','{"kind":"started","node":"b","attempt":4,"skill":"copy"}');
INSERT INTO "events" VALUES(1,59,'2026-12-29T21:05:41.132Z','{"kind":"ended","node":"b","attempt":4,"launched":true,"adapted":[]}');
INSERT INTO "events" VALUES(1,60,'2026-12-29T21:05:41.132Z','{"kind":"judged","node":"b","attempt":4,"slot":0,"check":"params","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,61,'2026-12-29T21:05:41.132Z','{"kind":"judged","node":"b","attempt":4,"slot":1,"check":"runs","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,62,'2026-12-29T21:05:41.132Z','{"kind":"judged","node":"b","attempt":4,"slot":3,"check":"post in_range 0 to inf","gate":true,"evidence":null}');
INSERT INTO "events" VALUES(1,63,'2026-12-29T21:05:41.132Z','{"kind":"repaired","node":"g","nodes":[],"action":"re_observe","change":"run the steps above again, and compare","outcome":{"result":"unhelpful"}}');
INSERT INTO "events" VALUES(1,64,'2026-12-29T21:05:41.132Z','{"kind":"blamed","node":"g","detected_at":"g","check":"runs","evidence":"The script exited with code 1.\nstderr:\ncat: flag: No such file or directory"}');
INSERT INTO "events" VALUES(1,65,'2026-12-29T21:05:41.132Z','{"kind":"escalated","node":"g","check":"runs","evidence":"The script exited with code 1.\nstderr:\ncat: flag: No such file or directory","reason":"no remedy is left","needs_approval":false}');
INSERT INTO "events" VALUES(1,66,'2026-12-29T21:05:41.132Z','{"kind":"finished","status":"escalated"}');
CREATE TABLE inputs (
    run INTEGER NOT NULL REFERENCES runs,
    batch INTEGER NOT NULL,
    position INTEGER NOT NULL,
    input TEXT NOT NULL,
    PRIMARY KEY (run, batch, position)
);
INSERT INTO "inputs" VALUES(1,1,0,'{"input":"begin","casting":{"bindings":[{"own":{"skill":"ledger","digest":"54385b079d8cf4bae2894ec1aab26d91bca1c12f89f0a50c6987f8aa46cfe58f","version":null,"model":null,"repeatable":true,"params":{"type":"object","properties":{}},"returns":null,"role":"own"},"others":[{"skill":"other","digest":"108a78693af96d46534039583b186f0626a761fc790439b36832c9bc039e4b49","version":null,"model":null,"repeatable":true,"params":{"type":"object","properties":{}},"returns":null,"role":"substitute"}]},{"own":{"skill":"copy","digest":"08851ab88ba25e3ca191c3bc6823da833eb81900eb73eea0ae95cba7345f889f","version":null,"model":null,"repeatable":true,"params":{"type":"object","properties":{}},"returns":null,"role":"own"},"others":[]},{"own":{"skill":"gate","digest":"2e55a6d8045ee410071faff97064325116e6e1dcb5bfec2a177f5023452f84da","version":null,"model":null,"repeatable":true,"params":{"type":"object","properties":{}},"returns":null,"role":"own"},"others":[]}],"steps":[0,1,2],"adapters":[]},"streaks":{},"approved":[]}');
INSERT INTO "inputs" VALUES(1,2,0,'{"input":"attempted","step":0,"attempt":{"verdicts":["passed","passed","unjudged"],"product":{"value":"cd81b1f3be63d7940d8714442ce0b03be4a115843fc66cb9deeeea17da807e0c","raw":"cd81b1f3be63d7940d8714442ce0b03be4a115843fc66cb9deeeea17da807e0c","layer":null},"launched":true,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,3,0,'{"input":"attempted","step":1,"attempt":{"verdicts":["passed","passed","unjudged",{"falsified":{"symptom":{"check":"value"},"evidence":"the value is out of range: -250","adaptable":false,"sources":[]}}],"product":{"value":"cd81b1f3be63d7940d8714442ce0b03be4a115843fc66cb9deeeea17da807e0c","raw":"cd81b1f3be63d7940d8714442ce0b03be4a115843fc66cb9deeeea17da807e0c","layer":null},"launched":true,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,4,0,'{"input":"attempted","step":2,"attempt":{"verdicts":["passed",{"falsified":{"symptom":"crash","evidence":"The script exited with code 1.\nstderr:\ncat: flag: No such file or directory","adaptable":false,"sources":[]}},"unjudged"],"product":null,"launched":true,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,5,0,'{"input":"attempted","step":1,"attempt":{"verdicts":["passed","passed","unjudged",{"falsified":{"symptom":{"check":"value"},"evidence":"the value is out of range: -250","adaptable":false,"sources":[]}}],"product":{"value":"cd81b1f3be63d7940d8714442ce0b03be4a115843fc66cb9deeeea17da807e0c","raw":"cd81b1f3be63d7940d8714442ce0b03be4a115843fc66cb9deeeea17da807e0c","layer":null},"launched":true,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,6,0,'{"input":"attempted","step":0,"attempt":{"verdicts":["passed","passed","unjudged"],"product":{"value":"cd81b1f3be63d7940d8714442ce0b03be4a115843fc66cb9deeeea17da807e0c","raw":"cd81b1f3be63d7940d8714442ce0b03be4a115843fc66cb9deeeea17da807e0c","layer":null},"launched":true,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,7,0,'{"input":"attempted","step":0,"attempt":{"verdicts":["passed","passed","unjudged"],"product":{"value":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","raw":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","layer":null},"launched":true,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,8,0,'{"input":"attempted","step":1,"attempt":{"verdicts":["passed","passed","unjudged","passed"],"product":{"value":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","raw":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","layer":null},"launched":true,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,9,0,'{"input":"attempted","step":2,"attempt":{"verdicts":["passed",{"falsified":{"symptom":"crash","evidence":"The script exited with code 1.\nstderr:\ncat: flag: No such file or directory","adaptable":false,"sources":[]}},"unjudged"],"product":null,"launched":true,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,10,0,'{"input":"attempted","step":2,"attempt":{"verdicts":["passed",{"falsified":{"symptom":"crash","evidence":"The script exited with code 1.\nstderr:\ncat: flag: No such file or directory","adaptable":false,"sources":[]}},"unjudged"],"product":null,"launched":true,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,11,0,'{"input":"attempted","step":0,"attempt":{"verdicts":["passed","passed","unjudged"],"product":{"value":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","raw":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","layer":null},"launched":true,"adapted":[],"advice":null}}');
INSERT INTO "inputs" VALUES(1,12,0,'{"input":"attempted","step":1,"attempt":{"verdicts":["passed","passed","unjudged","passed"],"product":{"value":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","raw":"40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58","layer":null},"launched":true,"adapted":[],"advice":null}}');
CREATE TABLE ladder (
    workspace TEXT NOT NULL,
    key TEXT NOT NULL,
    streak INTEGER NOT NULL,
    PRIMARY KEY (workspace, key)
) WITHOUT ROWID;
INSERT INTO "ladder" VALUES('','2efaf6f19b43d6f45d6e31c9c25d19be508d2691511a9a8e55d6a23d3f50b476',2);
CREATE TABLE objects (
    run INTEGER NOT NULL REFERENCES runs,
    digest TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (run, digest)
);
INSERT INTO "objects" VALUES(1,'3a8a5b4ebf98d715f1d7e33c022677895dbb6c901c5aca8ec25e5b4425f2167d','{}');
INSERT INTO "objects" VALUES(1,'cd81b1f3be63d7940d8714442ce0b03be4a115843fc66cb9deeeea17da807e0c','{"inline":"-250"}');
INSERT INTO "objects" VALUES(1,'40510175845988f13f6162ed8526f0b09f73384467fa855e1e79b44a56562a58','{"inline":"1000"}');
CREATE TABLE plans (
    run INTEGER PRIMARY KEY REFERENCES runs,
    plan TEXT NOT NULL
);
INSERT INTO "plans" VALUES(1,'{"nodes":[{"id":"a","skill":"ledger","intent":"balance","substitutes":["other"]},{"id":"b","intent":"copy","params":{"x":"$a"},"checks":[{"check":"in_range","low":0}]},{"id":"g","intent":"gate","params":{"x":"$b"}}]}');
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
INSERT INTO "runs" VALUES(1,'f64c4aef4e1a','',NULL,'"escalated"','2026-12-29T21:05:39.371Z',NULL,'{work}','3a8a5b4ebf98d715f1d7e33c022677895dbb6c901c5aca8ec25e5b4425f2167d',NULL,0);
CREATE INDEX submitted ON runs (workspace) WHERE submitted_at IS NOT NULL;
COMMIT;
PRAGMA user_version = 1;
