# `mkdocs serve` shows the site, and `make test` builds it strictly.
site_name: noisygraph
site_description: Build graphs, add realistic noise, and train and compare robust graph models.
use_directory_urls: false  # The built pages then open from a folder too.
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/site_pages.py]
watch: [README.md, CHANGELOG.md, noisygraph]

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/find-wrong-labels.md
      - tutorials/compare-your-model.md
      - tutorials/publish-a-dataset.md
  - Topics:
      - Graphs: [building.md, amazon.md, splits.md, snapshots.md, noise.md, publishing.md]
      - Learning: [training.md, models.md, sieve.md, classify.md, audit.md, experiments.md]
      - Measurements: [results.md, performance.md]
  - API reference: [api/functions.md, api/classes.md]
  - Project: [architecture.md, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # Readers' browsers then fetch nothing from other hosts.
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site_pages.py:Examples]
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
