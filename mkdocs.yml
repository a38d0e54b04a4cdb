site_name: optml
use_directory_urls: false
exclude_docs: hooks.py
hooks: [docs/hooks.py]
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer, toc.integrate]
extra_css: [site.css]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
markdown_extensions:
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 2}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            extensions: ["docs/hooks.py:TrueDefaults"]
            filters: ["!^_", "!^tables$", "!^sections$"]
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_toc_entry: false
            show_source: false
nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - guides/derivation.md
      - guides/answer.md
      - guides/by-hand.md
      - guides/own-model.md
      - guides/certify.md
      - guides/compare.md
      - guides/train-and-tune.md
      - guides/homework.md
  - concepts.md
  - gallery.md
  - Reference:
      - reference/python.md
      - reference/commands.md
      - reference/command-rules.md
      - reference/svm-problems.md
      - reference/convex-programs.md
      - reference/statements.md
      - reference/estimators.md
      - reference/search.md
      - reference/perceptron.md
      - reference/grading.md
      - reference/claims.md
      - reference/comparing.md
      - reference/data-files.md
      - reference/model-files.md
      - reference/engine.md
  - performance.md
  - architecture.md
