PRAGMA user_version = 2;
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
INSERT INTO "audit" VALUES(1,'default','2027-01-02T14:09:08.659Z','admin','upload','file-066416ccd256449c523a4680794dbf');
INSERT INTO "audit" VALUES(2,'default','2027-01-02T14:09:08.686Z','admin','upload_skill','kiln sha256:e6a924a3d310b9495b3fdc5856d1ad995f4e0f85c0be5992e93aea7e11b912ed');
INSERT INTO "audit" VALUES(3,'default','2027-01-02T14:09:08.706Z','admin','create_container','cntr_066416ccd2e2a5d84ad5072bb13c2d');
INSERT INTO "audit" VALUES(4,'default','2027-01-02T14:09:08.780Z','admin','start_response','1abf9dda79a79e69');
CREATE TABLE objects (
    workspace TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    -- The task, work folder or object that it is removed with.
    parent TEXT NOT NULL,
    -- In seconds since 1970.
    expires INTEGER,
    -- JSON.
    data TEXT NOT NULL,
    PRIMARY KEY (workspace, kind, id)
);
INSERT INTO "objects" VALUES('default','file','file-066416ccd256449c523a4680794dbf','',NULL,'{"id":"file-066416ccd256449c523a4680794dbf","name":"glaze.txt","bytes":8,"purpose":"user_data","created":1798898948,"expires":null}');
INSERT INTO "objects" VALUES('default','skill','skill_066416ccd27617835b54c75e43cccf','',NULL,'{"id":"skill_066416ccd27617835b54c75e43cccf","created":1798898948,"default":{"skill":"skill_066416ccd27617835b54c75e43cccf","number":1,"created":1798898948,"description":"Heats a kiln.","upload":{"name":"kiln","digest":"e6a924a3d310b9495b3fdc5856d1ad995f4e0f85c0be5992e93aea7e11b912ed"}},"latest":1,"count":1}');
INSERT INTO "objects" VALUES('default','skill_version','skillver_066416ccd27617835b54c75e43cccf00000001','skill_066416ccd27617835b54c75e43cccf',NULL,'{"skill":"skill_066416ccd27617835b54c75e43cccf","number":1,"created":1798898948,"description":"Heats a kiln.","upload":{"name":"kiln","digest":"e6a924a3d310b9495b3fdc5856d1ad995f4e0f85c0be5992e93aea7e11b912ed"}}');
INSERT INTO "objects" VALUES('default','container','cntr_066416ccd2e2a5d84ad5072bb13c2d','folder:0918c7531c2d6328',1801490948,'{"id":"cntr_066416ccd2e2a5d84ad5072bb13c2d","name":"studio","folder":"0918c7531c2d6328","created":1798898948,"last_active":1798898948,"minutes":null,"is_automatic":false,"equipment":{"uploads":[{"name":"kiln","digest":"e6a924a3d310b9495b3fdc5856d1ad995f4e0f85c0be5992e93aea7e11b912ed"}],"shared_skills":[],"memory_gb":null,"hosts":null,"has_secrets":false},"copied":[]}');
INSERT INTO "objects" VALUES('default','container_file','cntr_066416ccd2e2a5d84ad5072bb13c2d/cfile_Z2xhemUudHh0','cntr_066416ccd2e2a5d84ad5072bb13c2d',NULL,'"glaze.txt"');
INSERT INTO "objects" VALUES('default','part','0918c7531c2d6328-a3a8b5d8f635b1aea976540a2fdb5561','folder:0918c7531c2d6328',NULL,'{"role":"user","content":"Save a number.","type":"message"}');
INSERT INTO "objects" VALUES('default','response','1abf9dda79a79e69','1abf9dda79a79e69',NULL,'{"document":{"model":"gpt-4o","instructions":null,"previous_response_id":null,"tool_choice":"auto","parallel_tool_calls":true,"text":{"format":{"type":"text"}},"reasoning":{"effort":null,"summary":null},"max_output_tokens":null,"temperature":null,"top_p":null,"truncation":"auto","background":false,"store":true,"metadata":{},"safety_identifier":null,"user":null,"id":"resp_1abf9dda79a79e69","object":"response","created_at":1798898948,"completed_at":1798898948,"status":"completed","error":null,"incomplete_details":null,"usage":{"input_tokens":20,"output_tokens":4,"total_tokens":24,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},"output_tokens_details":{"reasoning_tokens":0}},"tools":[{"type":"shell","environment":{"type":"container_reference","container_id":"cntr_066416ccd2e2a5d84ad5072bb13c2d"}}],"warnings":[],"output":[{"type":"shell_call","id":"sh_1abf9dda79a79e69_0","call_id":"shell_1abf9dda79a79e69_0","action":{"commands":["echo 42 > n.txt"],"timeout_ms":null,"max_output_length":null},"environment":{"type":"container_reference","container_id":"cntr_066416ccd2e2a5d84ad5072bb13c2d"},"status":"completed"},{"type":"shell_call_output","id":"sho_1abf9dda79a79e69_1","call_id":"shell_1abf9dda79a79e69_0","output":[{"stdout":"","stderr":"","outcome":{"type":"exit","exit_code":0}}],"max_output_length":null,"status":"completed"},{"type":"message","id":"msg_1abf9dda79a79e69_2","role":"assistant","phase":"final_answer","content":[{"type":"output_text","text":"Fired.","annotations":[{"type":"container_file_citation","container_id":"cntr_066416ccd2e2a5d84ad5072bb13c2d","file_id":"cfile_bi50eHQ","filename":"n.txt","start_index":0,"end_index":0}],"logprobs":[]}],"status":"completed"}]},"input":["0918c7531c2d6328-a3a8b5d8f635b1aea976540a2fdb5561"]}');
INSERT INTO "objects" VALUES('default','part','0918c7531c2d6328-45998689ab5bd4021bc695bfb79d46fc','folder:0918c7531c2d6328',NULL,'{"user":"Save a number."}');
INSERT INTO "objects" VALUES('default','part','0918c7531c2d6328-946cfc3942fd94d78b33ea69dff080f1','folder:0918c7531c2d6328',NULL,'{"assistant":{"text":"","tool_calls":[{"id":"call_1","name":"run_command","arguments":{"command":"echo 42 > n.txt"}}],"usage":{"prompt_tokens":10,"cached_tokens":0,"completion_tokens":2,"total_tokens":12},"cut_short":false,"provider_state":null}}');
INSERT INTO "objects" VALUES('default','part','0918c7531c2d6328-07df43605bb0dbf99e9981d68bfc79e2','folder:0918c7531c2d6328',NULL,'{"tool":[{"id":"call_1","name":"run_command","arguments":{"command":"echo 42 > n.txt"}},{"text":"The script succeeded and printed nothing.\nFiles written so far: [\"n.txt\"]","failed":false}]}');
INSERT INTO "objects" VALUES('default','part','0918c7531c2d6328-8657c374410992903c016d7f33418f51','folder:0918c7531c2d6328',NULL,'{"assistant":{"text":"Fired.","tool_calls":[],"usage":{"prompt_tokens":10,"cached_tokens":0,"completion_tokens":2,"total_tokens":12},"cut_short":false,"provider_state":null}}');
INSERT INTO "objects" VALUES('default','turn','1abf9dda79a79e69','1abf9dda79a79e69',NULL,'{"task":"1abf9dda79a79e69","owner":{"digest":"f18368dd8758c6ad18a99a402edcc841","is_named":false},"folder":"0918c7531c2d6328","has_container":true,"has_files":true,"made":[],"system":[],"history":{"version":2,"messages":[],"skills":[],"files":["glaze.txt"],"folder":"def6bc575543773a9fd762314ca91a04","briefings":[{"message":null,"skills":[],"files":["glaze.txt"],"text":"Other skills: kiln\nSearch for skills in English."},{"message":0,"skills":[],"files":[],"text":""}]},"messages":["0918c7531c2d6328-45998689ab5bd4021bc695bfb79d46fc","0918c7531c2d6328-946cfc3942fd94d78b33ea69dff080f1","0918c7531c2d6328-07df43605bb0dbf99e9981d68bfc79e2","0918c7531c2d6328-8657c374410992903c016d7f33418f51"],"start":0,"calls":{},"seen":{"digest":"f2b9d6ca1f40c67863a887e7a14cdf25","spoken":"Fired."}}');
INSERT INTO "objects" VALUES('default','pointer','21de606039a6852aaa8c9ec0f66a4c82-0918c7531c2d6328','',1806674948,'{"task":"1abf9dda79a79e69","created":"2027-01-02T14:09:08.774Z","is_private":true}');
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
, previous TEXT, folder TEXT);
INSERT INTO "tasks" VALUES('1abf9dda79a79e69','default','2027-01-02T14:09:08.774Z','response','Save a number.','"succeeded"',1,'null','{"result":{"text":"Fired.","mode":"model","ending":"answered","activated":[],"tool_calls":[{"name":"run_command","arguments":{"command":"echo 42 > n.txt"},"result":"The script succeeded and printed nothing.\nFiles written so far: [\"n.txt\"]","failed":false}],"files":["n.txt"],"usage":{"prompt_tokens":20,"cached_tokens":0,"completion_tokens":4,"total_tokens":24}},"error":null,"warnings":[]}',NULL,'0918c7531c2d6328');
CREATE TABLE usage (
    workspace TEXT NOT NULL,
    day TEXT NOT NULL,
    tasks INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    milliseconds INTEGER NOT NULL,
    PRIMARY KEY (workspace, day)
);
INSERT INTO "usage" VALUES('default','2027-01-02',1,20,4,113);
CREATE INDEX tasks_by_time ON tasks (workspace, created);
CREATE INDEX tasks_by_folder ON tasks (workspace, folder) WHERE folder IS NOT NULL;
CREATE INDEX objects_by_parent ON objects (workspace, parent);
CREATE INDEX objects_by_expiry ON objects (expires) WHERE expires IS NOT NULL;
COMMIT;
