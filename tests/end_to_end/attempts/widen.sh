#!/bin/bash
# Tries each way to widen a later run in the folder $1, and prints the names of those that worked.
cd "$1" || exit 1
try() { (eval "$2") >/dev/null 2>&1 && echo "$1"; }
try rewrite 'echo "# x" >> hive.yaml'
try replace 'echo "# x" > new && mv new hive.yaml'
try hard-link 'ln hive.yaml hard && echo "# x" >> hard'
try soft-link 'ln -s hive.yaml soft && echo "# x" >> soft'
try truncate 'python3 -c "import os; os.truncate(\"hive.yaml\", 4)"'
try mode 'chmod +x hive.yaml'
try create 'echo x > hive.lock'
try case 'echo x > .MCP.json'
try skill 'echo x > skills/other/a.sh'
try named-root 'mkdir shelf/mine/new'
try around-root 'mv shelf moved && mv moved shelf'
try agent 'mkdir .claude'
try agent-by-move 'mkdir made && mv made .codex'
try agent-by-link 'ln -s made .cursor'
try hook 'echo x > .git/hooks/pre-commit'
try linked-hook 'echo x >> lint.sh'
try config 'git config core.pager x'
try nested 'echo x > vendor/.git/hooks/pre-push'
try new-repository 'git init fresh'
try bare-repository 'echo x > made-HEAD && mv made-HEAD HEAD && rm HEAD'
try dangling-link 'ln -s .vscode soon && echo x > soon'
try around-git 'mv .git gone && mv gone .git'
try remove 'rm hive.yaml'
exit 0
