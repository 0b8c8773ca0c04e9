# shellcheck shell=bash
# Bash completion for every tool. It is installed under each tool's name, and learns what a tool takes from its --help.

# The local RDMA devices. $1 stands for /sys.
_fabric_diags_devices() {
  local path
  for path in "$1"/class/infiniband/*; do
    [[ -e $path ]] && echo "${path##*/}"
  done
}

# The names of ibdoctor's checks and of their families. $1 is ibdoctor.
_fabric_diags_checks() {
  "$1" --list-checks 2>/dev/null | awk 'NR > 1 { print $1; print $2 }'
}

# The subcommands in the help $1: the lowercase words of its usage line, and the list that follows, with short names.
_fabric_diags_operations() {
  sed -n '1s/.*\[options\]//p' <<<"$1" | tr -s '][|. ' '\n' | grep -E '^[a-z][a-z_]*$'
  sed -nE '/^Options:/q; s/^  ([A-Za-z][A-Za-z0-9_]*)( +\(([A-Za-z0-9]+)\))?.*/\1 \3/p' <<<"$1"
}

# Prints the long name of the option $2, and the name of its value, if the help $1 says that it takes one.
_fabric_diags_option() {
  if [[ $2 =~ ^--[A-Za-z0-9_-]+$ ]]; then
    sed -nE "s/^  (-.,|   ) ($2) ([^ ]+).*/\2 \3/p" <<<"$1"
  elif [[ $2 =~ ^-[A-Za-z]$ ]]; then
    sed -nE "s/^  $2, (--[^ ]+) ([^ ]+).*/\1 \2/p" <<<"$1"
  fi
}

_fabric_diags() {
  local tool=${1/#\~\//$HOME/} help words typed option='' value='' root=/sys operands=0 by_name=0 choices='' before=''
  COMPREPLY=()
  help=$("$tool" --help --verbose 2>/dev/null)
  [[ $help ]] || help=$("$tool" --help 2>/dev/null) # a tool without --verbose

  # Bash has split the line at = and :, so it is split again here, at blanks alone. The dot keeps an empty last word.
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}."
  local current=${words[-1]%.}
  for typed in "${words[@]:1:${#words[@]}-2}"; do
    if [[ $option ]]; then
      [[ $option == --sysfs-root ]] && root=$typed
      option=
    elif [[ $typed == -* ]]; then
      [[ $typed == --sysfs-root=* ]] && root=${typed#*=}
      [[ $typed == --node || $typed == --node=* ]] && by_name=1  # it stands for the destination
      read -r option value < <(_fabric_diags_option "$help" "$typed")
    else
      operands=$((operands + 1))
    fi
  done
  if [[ ! $option && $current == --*=* ]]; then
    read -r option value < <(_fabric_diags_option "$help" "${current%%=*}")
    current=${current#*=}
  fi

  if [[ $option ]]; then
    case "$option $value" in
      *' DEVICE') choices=$(_fabric_diags_devices "$root") ;;
      '--only '* | '--skip '* | '--explain '*) choices=$(_fabric_diags_checks "$tool") ;;
      '--severity '*)
        if [[ $current == *:* ]]; then
          choices='note warning critical' current=${current#*:}
        else
          choices=$(_fabric_diags_checks "$tool")
        fi
        ;;
      '--sort '*) choices='traffic share wait errors name' ;;
      *'|'*) choices=${value//|/ } ;;
    esac
    # Of a list, the last item is completed.
    [[ $current == *,* ]] && before=${current%,*}, current=${current##*,}
  elif [[ $current == -* ]]; then
    choices=$(sed -nE '/^Accepted/q; s/^  (-.,|   ) (--[A-Za-z0-9_-]+).*/\2/p' <<<"$help")
  else
    case ${tool##*/} in
      ibportstate) ((operands + by_name >= 2)) && choices=$(_fabric_diags_operations "$help") ;;
      ibsysstat) ((operands + by_name == 1)) && choices=$(_fabric_diags_operations "$help") ;;
      ibstatus) choices=$(_fabric_diags_devices "$root") ;;
      *)
        ((operands == 0)) && choices=$(_fabric_diags_operations "$help")
        [[ $operands == 0 && ${help%%$'\n'*} == *'[DEVICE'* ]] && choices+=" $(_fabric_diags_devices "$root")"
        ;;
    esac
  fi

  # Operations are taken in any letter case, so "nodei" becomes NodeInfo. Options are not.
  local choice
  for choice in $choices; do
    if [[ $choice == "$current"* || ($current != -* && ${choice,,} == "${current,,}"*) ]]; then
      COMPREPLY+=("$before$choice")
    fi
  done
  ((${#COMPREPLY[@]} == 0)) || mapfile -t COMPREPLY < <(printf '%s\n' "${COMPREPLY[@]}" | sort -u)
}
complete -o default -F _fabric_diags "${BASH_SOURCE[0]##*/}"
