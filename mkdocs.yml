site_name: ttsdata
site_description: From recordings and transcripts to batches for training speech synthesis in PyTorch.
strict: true
hooks: [scripts/make_site.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, ttsdata]

# Paths are the repository's, here and in links.
nav:
  - Home: README.md
  - docs/first-voice.md
  - Bring a corpus: [docs/corpora.md, docs/recordings.md, docs/curating.md]
  - Train: [docs/finetuning.md, docs/trainers.md, docs/batching.md]
  - Go further: [docs/text.md, docs/scaling.md, docs/extending.md]
  - Look up: [docs/cli.md, docs/reference.md, docs/formats.md, docs/benchmarks.md]
  - The project: [CHANGELOG.md, CONTRIBUTING.md, docs/architecture.md]
not_in_nav: /ttsdata/

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

theme:
  name: material
  font: false # or each view would fetch it from another host
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Light}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The anchors that git hosts give to headings.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [scripts/make_site.py]
            docstring_section_style: list
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false
