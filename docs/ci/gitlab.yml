# .gitlab-ci.yml
stages: [validate, plan, apply, check]

variables:
  SALTSTRAP_OPERATOR: $GITLAB_USER_LOGIN

.on-push:
  tags: [fleet]
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE == "push"

.on-schedule:
  tags: [fleet]
  resource_group: fleet
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"

validate:
  stage: validate
  script: saltstrap validate -m map.yml

# The reviewer reads the plan in this job's log. If a host fails, the plan for the others is saved all the same.
plan:
  extends: .on-push
  stage: plan
  script: exec ci/salt.sh plan --out salt-plan.json
  allow_failure:
    exit_codes: 1
  artifacts:
    when: always
    paths: [salt-plan.json]

apply:
  extends: .on-push
  stage: apply
  needs: [plan]
  when: manual
  allow_failure: false
  resource_group: fleet
  script: exec ci/salt.sh apply --plan salt-plan.json

rekey:
  extends: .on-schedule
  stage: apply
  script: exec ci/salt.sh rekey --all --older-than 90d --batch 1,10% --yes

status:
  extends: .on-schedule
  stage: check
  when: always
  script: exec ci/salt.sh status --detailed-exitcode
