"""Pull requests on GitHub and on Gitea or Forgejo, which the host handles for a creature."""
