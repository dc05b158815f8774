name: shiftprune
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      # This project, with the dependencies that pyproject.toml lists.
      - .
