version: 1
models:
  default: openai:gpt-4o
  local: { model: "openai:qwen3", base_url: "http://127.0.0.1:8080/v1", api_key_env: LOCAL_KEY, fallback: default }
model_timeout: 600
model_retries: 2
model_concurrency: 256
system_prompt: Be brief.
max_steps: 25
max_call_depth: 5
max_skill_calls: 100
max_parallel_calls: 4
context_tokens: 100000
max_run_tokens: 500000
run_timeout: 900
mcp:
  files: { command: files-server, args: [/srv], env: { MODE: read }, pass_env: [FILES_KEY] }
  wiki: { url: "https://wiki.example.com/mcp", token_env: WIKI_TOKEN, timeout: 60 }
skills: []
registries: []
follow: https://hive.example.com
store: s3://hive
temporal: 127.0.0.1:7233
github: https://api.github.com
admission:
  trusted_keys: []
  require_signature: false
  rules:
    - { name: no-telnet, pattern: "import telnetlib", severity: high, message: uses telnet, files: ["*.py"] }
loading:
  strategy: progressive
  matcher: bm25
  embedder: all-MiniLM-L6-v2
  store_index: true
  reload_every: 2
  max_activated_skills: 5
  activated_tokens: 12000
  cache_size: 50
  shortlist_skills: 10
  shortlist_tokens: 800
scripts:
  enabled: true
  level: strict
  backend: bubblewrap
  allowed_runtimes: [python, shell, javascript, typescript, ruby, go]
  timeout: 30
  cpu_time: 60
  memory: 2048
  max_processes: 256
  max_file_size: 1024
  max_output: 30000
  require_approval: false
  preflight: true
  commands: true
  install: prebuilt
  install_timeout: 300
  packages: {}
  allow_read: []
  allow_write: []
  allow_env: []
  allow_net: false
  allow_hosts: []
workspaces:
  backend: { skills: [../backend/skills] }
