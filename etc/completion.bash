# shellcheck shell=bash
# Bash completion for every tool: its options come from its own --help. It is installed under each tool's name.
_fabric_diags() {
  local tool=$1 word=$2 previous=$3 choices
  case $previous in
    -C | --Ca | --exclude) choices=$(ls /sys/class/infiniband 2>/dev/null) ;;
    --source) choices='mad sysfs' ;;
    *)
      [[ $word == -* ]] || return 0
      choices=$("$tool" --help 2>&1 | grep -E '^ +-' | grep -oE -- '--[A-Za-z][A-Za-z0-9_-]*' | sort -u)
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _fabric_diags "${BASH_SOURCE[0]##*/}"
