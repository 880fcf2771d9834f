# Two branches from one table, and a summary that waits for both.
name: Price list
nodes:
  - id: table
    intent: save_file
    params:
      path: prices.csv
      content: |
        name,price
        tea,4
        茶壶,38
        cup,9

  - id: dear
    skill: data-transformer
    intent: transform_table
    params: { file: $table.path, to: json, where: price>=9, sort: -price, output: dear.json }
    checks:
      - { subject: rows, check: in_range, low: 1, high: 3 }

  - id: dearest
    intent: query_json
    params: { file: $dear.file, path: 0.name }
    checks:
      - { check: not_empty }

  - id: size
    intent: analyze_text
    params: { file: $table.path }
    checks:
      - { kind: invariant, subject: characters, check: in_range, low: 1 }

  - id: summary
    intent: save_file
    params: { path: dearest.txt, content: $dearest }
edges:
  - { from: size, to: summary }
