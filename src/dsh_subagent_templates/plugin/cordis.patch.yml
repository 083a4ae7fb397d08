- insert:
    - id: subagent-templates
      name: dsh-subagent-templates
