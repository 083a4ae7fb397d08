# A row is imported before its `inject` is met, but a group's children are not. So the controller moves
# into a group that waits for the resolve hook. Configure it as `workspace-controller-repaired`.
- id: workspace-controller
  disabled: true

- insert:
    - id: web-repair
      name: dsh-subagents-web-repair
    - id: web-repair-group
      name: cordis:group
      group: true
      inject: [webRepair]
      config:
        - id: workspace-controller-repaired
          name: '@deepseek-ai/dsh-api-workspace-controller'
