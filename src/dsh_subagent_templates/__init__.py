"""Named subagent templates for DeepSeek Harness."""
