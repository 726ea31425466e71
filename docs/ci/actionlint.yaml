# Tells actionlint the label of the runners in github.yml. In your repository it is .github/actionlint.yaml.
self-hosted-runner:
  labels: [fleet]
