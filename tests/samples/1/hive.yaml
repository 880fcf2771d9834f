version: 1
skills: [src]
max_steps: 7
scripts: { timeout: 5 }
