site_name: lfc-jax
site_dir: build/site
use_directory_urls: false
strict: true
exclude_docs: "*.py"
hooks: [docs/site_pages.py]
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/site_pages.py:FencedExamples]
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            filters: ["!^_"]
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
