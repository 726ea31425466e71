# .github/workflows/salt.yml
name: salt
on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read
env:
  SALTSTRAP_OPERATOR: ${{ github.triggering_actor }}

# GitHub tells only a step's first process of a cancellation. exec makes that process saltstrap.
jobs:
  validate:
    runs-on: [self-hosted]
    steps:
      - uses: actions/checkout@v4
      - run: saltstrap validate -m map.yml

  plan:
    if: github.event_name == 'push'
    needs: validate
    runs-on: [self-hosted, fleet]
    environment: fleet
    outputs:
      changes: ${{ steps.show.outputs.changes }}
    steps:
      - uses: actions/checkout@v4
      - run: exec ci/salt.sh plan --out salt-plan.json >salt-plan.txt
        env:
          SSH_KEY: ${{ secrets.SSH_KEY }}
          SUDO_PASSWORD: ${{ secrets.SUDO_PASSWORD }}
      # A host that fails makes this job fail too, but the plan for the others is saved all the same.
      - name: Show the plan to the reviewer
        id: show
        if: ${{ !cancelled() && hashFiles('salt-plan.json') != '' }}
        run: |
          cat salt-plan.txt
          sed 's/^/    /' salt-plan.txt >>"$GITHUB_STEP_SUMMARY"
          if grep -qE '"result": "changed"|"adopt": true' salt-plan.json; then echo changes=true >>"$GITHUB_OUTPUT"; fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.show.outputs.changes == 'true' }}
        with:
          name: salt-plan
          path: salt-plan.json
          overwrite: true

  # The wait for a reviewer is a job of its own, so that it does not hold up the nightly job.
  approve:
    if: ${{ !cancelled() && needs.plan.outputs.changes == 'true' }}
    needs: plan
    runs-on: [self-hosted]
    environment: fleet-approved
    steps:
      - run: echo approved

  apply:
    if: ${{ !cancelled() && needs.approve.result == 'success' }}
    needs: approve
    runs-on: [self-hosted, fleet]
    environment: fleet
    concurrency: fleet
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: salt-plan
      - run: exec ci/salt.sh apply --plan salt-plan.json
        env:
          SSH_KEY: ${{ secrets.SSH_KEY }}
          SUDO_PASSWORD: ${{ secrets.SUDO_PASSWORD }}

  nightly:
    if: github.event_name == 'schedule'
    runs-on: [self-hosted, fleet]
    environment: fleet
    concurrency: fleet
    steps:
      - uses: actions/checkout@v4
      - run: exec ci/salt.sh rekey --all --older-than 90d --batch 1,10% --yes
        env:
          SSH_KEY: ${{ secrets.SSH_KEY }}
          SUDO_PASSWORD: ${{ secrets.SUDO_PASSWORD }}
      - if: ${{ !cancelled() }}
        run: exec ci/salt.sh status --detailed-exitcode
        env:
          SSH_KEY: ${{ secrets.SSH_KEY }}
          SUDO_PASSWORD: ${{ secrets.SUDO_PASSWORD }}
