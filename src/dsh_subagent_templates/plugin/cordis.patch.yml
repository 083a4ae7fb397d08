- insert:
    - id: subagent-templates
      name: dsh-subagent-templates
# By default the long output of all sessions is in the temporary folder, where any subagent could read it.
- id: spill-local
  config:
    root: !!js dshHomePath('subagent-templates/spills')
