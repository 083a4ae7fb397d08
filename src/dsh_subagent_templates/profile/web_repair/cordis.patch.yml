# A row is imported before its `inject` is met, but a group's children are not. So the controller moves
# into a group that waits for the resolve hook. Configure it as `workspace-controller-repaired`.
- id: workspace-controller
  disabled: true

# Its engine is a separate download. Without that, the row greets every start with a stack trace.
- id: office-to-pdf
  disabled: !!js "process.env.DSH_BUNDLED_OFFICE_CLI === ''"

# It tells modules apart by their files' times, which in this executable are those of each start. So after a restart it
# would swap every module of an open page, which blanks it.
- id: client-hmr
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
